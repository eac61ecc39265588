/** The weights that a Split's status records. */
import type { SplitStatus } from './split.ts';
import { aboveZero, combined, simplest, type Weights } from './weights.ts';

function normalised(weights: Weights): Weights | undefined {
  const above = combined(aboveZero(weights));
  return above.length > 0 ? simplest(above) : undefined;
}

export function statusWeights(wanted: Weights, effective: Weights): SplitStatus['weights'] {
  return { wanted: normalised(wanted), effective: normalised(effective) };
}

/** A status that an earlier release wrote has them only in its table of versions, to two decimals. */
function weightsIn({ weights, versions = [] }: SplitStatus): NonNullable<SplitStatus['weights']> {
  const column = (field: 'weight' | 'effectiveWeight'): Weights | undefined =>
    normalised(versions.map((row) => ({ version: row.name, weight: Math.round(row[field] * 100) })));
  return weights ?? { wanted: column('weight'), effective: column('effectiveWeight') };
}

export function wantedIn(status: SplitStatus = {}): Weights | undefined {
  return weightsIn(status).wanted;
}

/** What the routes say. */
export function effectiveIn(status: SplitStatus = {}): Weights | undefined {
  return weightsIn(status).effective;
}
