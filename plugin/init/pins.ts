/** Finds the weights at which the user's pinned routes can become the split with no traffic moving. */
import { InputError } from '../../shared/errors.ts';
import { describe } from '../../shared/model/ownership.ts';
import type { Snapshot } from '../../shared/model/snapshot.ts';
import { everythingTo, formatWeights, sameShares, type Weights } from '../../shared/model/weights.ts';
import { type ObservedRoute, observeRoutes } from '../../shared/plan/index.ts';

function loneVersions(observed: ObservedRoute | undefined): string[] {
  return (observed?.usage.splits ?? [])
    .filter((ratios) => ratios.length === 1)
    .flatMap((ratios) => ratios.map(({ version }) => version));
}

/** Those of its pins that a take-over would claim. */
function claimable(taken: ObservedRoute, present: ObservedRoute | undefined): string[] {
  const versions = taken.role === 'adopted' ? loneVersions(taken) : [];
  for (const version of loneVersions(present)) {
    if (versions.includes(version)) versions.splice(versions.indexOf(version), 1);
  }
  return [...new Set(versions)];
}

/** `wanted` is what the routes that carry the split say. Undefined if no pin is left to take over. */
export function pinnedVersion(snapshot: Snapshot, wanted: Weights): string | undefined {
  const { name } = snapshot;
  const present = observeRoutes(snapshot, {});
  const pins = observeRoutes(snapshot, { takeOver: true }).flatMap((taken, index) =>
    claimable(taken, present[index]).map((version) => ({ version, route: describe(taken.route, snapshot) })),
  );
  const carriers = present.filter(({ role }) => role === 'adopted').map(({ route }) => describe(route, snapshot));
  const [first] = pins;
  if (!first) {
    if (carriers.length > 0 || !present.some(({ role }) => role === 'pinned')) return undefined;
    throw new InputError(
      `no route of ${name} can be taken over. A rule that matches on headers, the query or the caller stays a pin, and a route in another namespace or of another controller is left alone. Add a rule that points at the plain Service.`,
    );
  }
  if (pins.some(({ version }) => version !== first.version)) {
    const sides = pins.map(({ route, version }) => `${route} is pinned to ${version}`).join('; ');
    throw new InputError(
      `a take-over would move traffic: ${sides}. Point the rules that should be split at the plain Service instead.`,
    );
  }
  if (carriers.length > 0 && !sameShares(wanted, everythingTo(first.version))) {
    throw new InputError(
      `a take-over would move traffic: ${first.route} is pinned to ${first.version}, and the split in ${carriers.join(', ')} says ${formatWeights(wanted)}. Run "promote ${name} ${first.version}" first.`,
    );
  }
  return first.version;
}
