import { messageOf } from '../../shared/errors.ts';
import type { CheckResult } from '../../shared/ramp/types.ts';
import { endpointOf, requestFor, verdictOn } from './endpoint.ts';
import { exchange } from './exchange.ts';
import { QueryError } from './metric-source.ts';
import type { Data, GateCall } from './round.ts';

const TIMEOUT_MS = 10_000;

export interface WebGateOptions {
  definitions: () => Promise<Data>;
  secrets: () => Promise<Data>;
  signal: AbortSignal;
}

/** Asks the endpoint of a `web:` check. A trial asks only for a number: anything else may set off a request for approval. */
export async function askEndpoint(
  call: GateCall,
  { definitions, secrets, signal }: WebGateOptions,
): Promise<CheckResult> {
  const { gate, isTrial } = call;
  const endpoint = endpointOf(gate, await definitions());
  const request = requestFor(endpoint, call, await secrets());
  if (isTrial && !gate.comparison) return { check: gate.text, verdict: 'Pending', value: 'it has not been asked' };
  const answer = await exchange({ ...request, timeoutMs: TIMEOUT_MS, signal }).catch((error: unknown) => {
    throw new QueryError(`cannot reach ${gate.text} (${messageOf(error)})`);
  });
  return verdictOn(gate, endpoint, answer);
}
