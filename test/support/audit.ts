import { readFile } from 'node:fs/promises';
import { serverUser } from '../sandbox/product.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';

export interface Write {
  verb: string;
  /** The plural, with any subresource: `splits/status`. */
  resource: string;
  namespace?: string;
  name?: string;
  /** The HTTP status. Refused writes are listed too. */
  code: number;
  dryRun: boolean;
  /** When the API server received it, as `Date.now()` counts. */
  at: number;
}

export interface WriteFilter {
  /** The product's server by default. */
  user?: string;
  namespace?: string;
  since?: number;
}

/** A user's write requests, from the API server's audit log. */
export async function auditedWrites(sandbox: Sandbox, filter: WriteFilter = {}): Promise<Write[]> {
  const { user = serverUser, namespace, since = 0 } = filter;
  // What follows the last newline is empty, or still being written.
  const lines = (await readFile(sandbox.workspace.logFile('audit'), 'utf8')).split('\n').slice(0, -1);
  return lines
    .filter((line) => line.includes(namespace ?? user))
    .map((line) => JSON.parse(line))
    .filter((event) => event.user.username === user && event.objectRef)
    .map(({ verb, objectRef, responseStatus, requestURI, requestReceivedTimestamp }) => ({
      verb,
      resource: [objectRef.resource, objectRef.subresource].filter(Boolean).join('/'),
      namespace: objectRef.namespace,
      name: objectRef.name,
      code: responseStatus?.code,
      dryRun: requestURI.includes('dryRun='),
      at: Date.parse(requestReceivedTimestamp),
    }))
    .filter((write) => write.at >= since && (namespace === undefined || write.namespace === namespace));
}
