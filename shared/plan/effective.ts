/** What the routes should say, given what is wanted and which versions can serve. */
import type { Finding, SplitSpec, VersionStatus } from '../model/split.ts';
import { aboveZero, combined, compareText, everythingTo, scaledTo, totalOf, type Weights } from '../model/weights.ts';
import type { Version } from './versions.ts';

export interface EffectiveInput {
  wanted: Weights;
  spec: SplitSpec;
  versions: Version[];
  /** What the routes say now. */
  current: Weights | undefined;
  previous: VersionStatus[];
  whyUnready(version: string): string;
}

export interface Effective {
  /** None is 0. */
  weights: Weights;
  /** Versions with weight that cannot serve it. */
  unable: string[];
  findings: Finding[];
}

export function isReady(name: string, versions: Version[]): boolean {
  return versions.some((version) => version.name === name && version.ready > 0);
}

/** The ready version that last had traffic, else the oldest. A mirror target has never answered a real caller. */
function borrowerOf({ versions, spec, previous, current = [] }: EffectiveInput): string | undefined {
  const lastTraffic = (name: string): string =>
    current.some(({ version }) => version === name)
      ? 'now'
      : (previous.find((one) => one.name === name)?.drainedAt ?? '');
  return versions
    .filter(({ name, ready }) => ready > 0 && name !== spec.mirror?.version)
    .toSorted((a, b) => compareText(lastTraffic(b.name), lastTraffic(a.name)))[0]?.name;
}

function choose(input: EffectiveInput, weighted: Weights): { weights: Weights; consequence: string } {
  const { spec, versions, current } = input;
  const total = totalOf(weighted);
  const able = weighted.filter(({ version }) => isReady(version, versions));
  if (spec.failover === false) return { weights: weighted, consequence: 'It keeps its share, because failover is off' };
  if (able.length > 0) {
    const others = able.map(({ version }) => version).join(', ');
    return { weights: scaledTo(able, total), consequence: `Its share is lent to ${others} until it is ready` };
  }
  const areAllMissing = !weighted.some(({ version }) => versions.some(({ name }) => name === version));
  const borrower = areAllMissing ? borrowerOf(input) : undefined;
  if (borrower !== undefined) {
    return { weights: everythingTo(borrower, total), consequence: `${borrower} has all the traffic until it is back` };
  }
  return {
    weights: current ?? weighted,
    consequence:
      'No version with weight is ready, so the routes stay as they are. Mend it, or give a ready version weight',
  };
}

export function effectiveOf(input: EffectiveInput): Effective {
  const { versions } = input;
  const weighted = combined(aboveZero(input.wanted));
  const unable = weighted.map(({ version }) => version).filter((name) => !isReady(name, versions));
  if (unable.length === 0) return { weights: weighted, unable, findings: [] };
  const { weights, consequence } = choose(input, weighted);
  const findings = unable.map((name): Finding => {
    const version = versions.find((candidate) => candidate.name === name);
    return {
      severity: 'Degraded',
      reason: version ? 'VersionUnready' : 'VersionMissing',
      message: `Version ${name} ${input.whyUnready(name)}. ${consequence}.`,
    };
  });
  return { weights, unable, findings };
}
