/** AdmissionReview v1: what comes in, and what goes back. Handlers see neither HTTP nor patches. */
import { InputError } from '../../shared/errors.ts';
import type { KubeObject } from '../../shared/kube/objects.ts';
import { isJsonObject } from '../../shared/model/json.ts';
import { checkedPatch } from './patch.ts';

const API_VERSION = 'admission.k8s.io/v1';
const KIND = 'AdmissionReview';
const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] as const;
/** The API server cuts a longer warning, and drops one with a control character in it. */
const LONGEST_WARNING = 256;

export interface AdmissionRequest<T extends KubeObject = KubeObject> {
  uid: string;
  operation: (typeof OPERATIONS)[number];
  namespace: string;
  user?: string;
  /** Not validated yet: any field may be missing or of the wrong type. Absent on DELETE. */
  object?: T;
  oldObject?: T;
}

export interface Verdict {
  /** The object as it should be stored. */
  object?: KubeObject;
  warnings?: string[];
  denial?: string;
}

function objectIn(value: unknown, field: string): KubeObject | undefined {
  if (value === undefined || value === null) return undefined;
  const isObject = isJsonObject(value) && typeof value.apiVersion === 'string' && typeof value.kind === 'string';
  if (isObject && isJsonObject(value.metadata)) return value as unknown as KubeObject;
  throw new InputError(`request.${field} must be a Kubernetes object, with apiVersion, kind and metadata.`);
}

/** @throws InputError, which never repeats the input. */
export function parseReview(body: unknown): AdmissionRequest {
  if (!isJsonObject(body) || body.apiVersion !== API_VERSION || body.kind !== KIND || !isJsonObject(body.request)) {
    throw new InputError(`The body must be an ${KIND} of ${API_VERSION}, with a request.`);
  }
  const { uid, namespace, userInfo } = body.request;
  const { operation: given, object, oldObject } = body.request;
  const operation = OPERATIONS.find((known) => known === given);
  if (typeof uid !== 'string' || uid === '') throw new InputError('request.uid is missing.');
  if (!operation) throw new InputError(`request.operation must be one of ${OPERATIONS.join(', ')}.`);
  const request = { object: objectIn(object, 'object'), oldObject: objectIn(oldObject, 'oldObject') };
  if (!request.object && (operation === 'CREATE' || operation === 'UPDATE'))
    throw new InputError('request.object is missing.');
  return {
    uid,
    operation,
    namespace: typeof namespace === 'string' ? namespace : '',
    user: isJsonObject(userInfo) && typeof userInfo.username === 'string' ? userInfo.username : undefined,
    ...request,
  };
}

/** @throws if the patch does not give the intended object: the API server would fail the user's request over it. */
export function replyTo(request: AdmissionRequest, { object, warnings = [], denial }: Verdict): object {
  const patch = object && request.object && !denial ? checkedPatch(request.object, object) : [];
  const lines = warnings.map((warning) => warning.replace(/\p{Cc}+/gu, ' ').slice(0, LONGEST_WARNING));
  return {
    apiVersion: API_VERSION,
    kind: KIND,
    response: {
      uid: request.uid,
      allowed: denial === undefined,
      status: denial === undefined ? undefined : { code: 403, message: denial },
      warnings: lines.length > 0 ? lines : undefined,
      patchType: patch.length > 0 ? 'JSONPatch' : undefined,
      patch: patch.length > 0 ? Buffer.from(JSON.stringify(patch)).toString('base64') : undefined,
    },
  };
}
