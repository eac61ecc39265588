import { inOwnNetwork, runInOwnNetwork } from '../sandbox/istio/network.ts';
import { findPrograms, missingFromPath } from '../sandbox/programs.ts';
import { programsFor, MESH_PARTS } from '../sandbox/sandbox.ts';
import { main as runTests } from './run-tests.ts';

const NEEDED = ['pilot-discovery', 'envoy', 'unshare', 'ip', 'nft'];

/** `npm run test:mesh`: starts itself again in a new network namespace, and there runs the tests of test/mesh. */
export async function main(args: string[]): Promise<number> {
  if (inOwnNetwork) return runTests(args);
  const missing = missingFromPath(NEEDED);
  if (missing.length > 0) {
    throw new Error(`The mesh tests need ${missing.join(', ')} on PATH. docs/mesh-tests.md says where to get each.`);
  }
  // Nothing can be installed from inside.
  await findPrograms(programsFor(MESH_PARTS), console.error);
  return runInOwnNetwork([process.execPath, 'test/support/bootstrap.mjs', import.meta.filename, ...args]);
}
