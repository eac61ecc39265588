import type { V1Preconditions, V1StatusDetails } from '@kubernetes/client-node';
import type { KubeObject, Resource } from './objects.ts';

export interface CallOptions {
  signal?: AbortSignal;
  /** Called just before each attempt, retries included. Throw to stop the call: a leader checks its Lease here. */
  beforeSend?: () => void;
}

export interface ListOptions extends CallOptions {
  /** Absent: every namespace. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface WriteOptions extends CallOptions {
  dryRun?: boolean;
  subresource?: 'status' | 'scale';
}

export interface Address {
  resource: Resource;
  namespace?: string;
  name: string;
}

export type Patch =
  | { type: 'merge'; body: object }
  | { type: 'json'; body: object[] }
  /** Server-side apply, forcing conflicts. */
  | { type: 'apply'; body: object };

export interface DeleteOptions extends CallOptions {
  dryRun?: boolean;
  preconditions?: V1Preconditions;
}

export interface ObjectList<T> {
  /** Each with `apiVersion` and `kind`, which the API server leaves out of lists of built-in kinds. */
  items: T[];
  resourceVersion: string;
}

/** Calls on the API server, in raw JSON. Each has a deadline, and rejects with an `ApiError` if the server refuses. */
export interface KubeApi {
  /** Undefined on a 404, and on nothing else. */
  get<T extends KubeObject>(address: Address, options?: CallOptions): Promise<T | undefined>;
  list<T extends KubeObject>(resource: Resource, options?: ListOptions): Promise<ObjectList<T>>;
  create<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T>;
  replace<T extends KubeObject>(resource: Resource, object: T, options?: WriteOptions): Promise<T>;
  patch<T extends KubeObject>(address: Address, patch: Patch, options?: WriteOptions): Promise<T>;
  /** An object that is already gone counts as deleted. */
  delete(address: Address, options?: DeleteOptions): Promise<void>;
}

/** The API server answered, and refused. */
export class ApiError extends Error {
  readonly status: number;
  /** The `reason` of the server's Status, such as `Conflict` or `AlreadyExists`. */
  readonly reason: string;
  readonly details?: V1StatusDetails;

  constructor(status: number, reason: string, message: string, details?: V1StatusDetails) {
    super(message);
    this.status = status;
    this.reason = reason;
    this.details = details;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** No answer came: the server is unreachable, untrusted or too slow. A write may still have been stored. */
export class ConnectionError extends Error {}

export function isNamespaceTerminating(error: unknown): boolean {
  return (
    hasStatus(error, 403) && error.details?.causes?.some(({ reason }) => reason === 'NamespaceTerminating') === true
  );
}
