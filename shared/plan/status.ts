/** The phase, the conditions and the table of versions. Nothing in them changes unless the facts do. */
import { uniqueBy } from '../model/json.ts';
import type { Backend } from '../model/record.ts';
import type {
  Finding,
  Phase,
  Split,
  SplitStatus,
  StatusCondition,
  VersionState,
  VersionStatus,
} from '../model/split.ts';
import { compareVersions, formatWeights, totalOf, type Weights, weightOf } from '../model/weights.ts';
import { isoTime } from './snapshot.ts';
import { notAfter } from '../model/time.ts';
import type { Situation } from './situation.ts';
import { formerDeployments, type Version } from './versions.ts';

const SEVERITIES = ['Failed', 'Pending', 'Degraded', 'Warning'] as const;
const MOST_FINDINGS = 32;
const LONGEST_MESSAGE = 1024;

export interface Traffic {
  wanted: Weights;
  /** Empty where no route carries the split. */
  effective: Weights;
  unable: string[];
  /** Versions that a route which lags behind `effective` still gives weight. */
  stillNamed?: string[];
  /** Versions to list although they neither exist nor have weight. */
  alsoListed?: string[];
  /** Absent: those in the stored status stand. */
  backends?: Backend[];
}

function stateOf(version: Version | undefined): VersionState {
  if (!version) return 'Missing';
  return version.ready > 0 ? 'Ready' : 'Unready';
}

type Observed = Pick<Situation, 'snapshot' | 'versions' | 'readySince' | 'now'>;

/** A version's pods, which do not depend on any write of ours. */
function podsOf(
  { snapshot, versions, readySince }: Observed,
  name: string,
): Omit<VersionStatus, 'weight' | 'effectiveWeight'> {
  const version = versions.find((candidate) => candidate.name === name);
  const own = version?.deployments.length ? version.deployments : formerDeployments(snapshot, name);
  return {
    name,
    state: stateOf(version),
    ready: version?.ready ?? 0,
    replicas: version?.replicas ?? 0,
    readySince: readySince.get(name),
    deployments: own.length > 0 ? own.map(({ metadata }) => ({ name: metadata.name, uid: metadata.uid })) : undefined,
  };
}

function drainedAtOf(name: string, status: SplitStatus | undefined, now: number): string | undefined {
  const previous = status?.versions?.find((candidate) => candidate.name === name);
  const wasNamed = previous?.effectiveWeight || status?.routes?.some(({ weights = [] }) => weightOf(weights, name) > 0);
  return wasNamed ? isoTime(now) : notAfter(previous?.drainedAt, now);
}

export function versionStatuses(observed: Observed, { spec, status }: Split, traffic: Traffic): VersionStatus[] {
  const { wanted, effective, unable, stillNamed = [] } = traffic;
  const total = spec.weights ? totalOf(spec.weights) : 100;
  const onTotal = (weights: Weights, name: string): number =>
    Math.round((weightOf(weights, name) * total * 100) / (totalOf(weights) || 1)) / 100;
  const weighted = [...wanted, ...effective].filter(({ weight }) => weight > 0).map(({ version }) => version);
  return [...new Set([...observed.versions.map(({ name }) => name), ...weighted, ...(traffic.alsoListed ?? [])])]
    .sort(compareVersions)
    .map((name) => {
      const effectiveWeight = onTotal(effective, name);
      const named = traffic.backends?.filter((backend) => backend.version === name).map((backend) => backend.name);
      const backends = named
        ? [...new Set(named)].sort()
        : status?.versions?.find((one) => one.name === name)?.backends;
      return {
        ...podsOf(observed, name),
        weight: onTotal(wanted, name),
        effectiveWeight,
        lent: unable.includes(name) ? true : undefined,
        backends: backends?.length ? backends : undefined,
        drainedAt:
          effectiveWeight > 0 || stillNamed.includes(name) ? undefined : drainedAtOf(name, status, observed.now),
      };
    });
}

/** The stored weights with the present pods: the wait for endpoints and the next relabel are reckoned from those. */
export function versionsAhead(observed: Observed, { status }: Split): VersionStatus[] {
  const stored = status?.versions ?? [];
  return [...new Set([...stored, ...observed.versions].map(({ name }) => name))].sort(compareVersions).map((name) => ({
    weight: 0,
    effectiveWeight: 0,
    ...stored.find((one) => one.name === name),
    ...podsOf(observed, name),
  }));
}

export function trafficText(effective: Weights): string | undefined {
  return formatWeights(effective) || undefined;
}

type Verdict = Pick<SplitStatus, 'observedGeneration' | 'phase' | 'message' | 'conditions' | 'findings'>;

/** `isApplied`: every route that we manage says what the status says. */
export function verdictOf({ metadata, status }: Split, found: Finding[], isApplied: boolean, now: number): Verdict {
  const findings = uniqueBy(found, ({ message }) => message)
    .toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
    .slice(0, MOST_FINDINGS)
    .map((finding) => ({ ...finding, message: finding.message.replace(/\p{Cc}+/gu, ' ').slice(0, LONGEST_MESSAGE) }));
  const [worst] = findings;
  const phase: Phase = !worst || worst.severity === 'Warning' ? 'Ready' : worst.severity;
  const observedGeneration = metadata.generation ?? 1;
  const condition = (type: StatusCondition['type'], holds: boolean, message: string): StatusCondition => {
    const value = holds ? 'True' : 'False';
    const previous = status?.conditions?.find((one) => one.type === type && one.status === value);
    return {
      type,
      status: value,
      reason: holds ? type : (worst?.reason ?? 'Unknown'),
      message: holds ? message : (worst?.message ?? ''),
      observedGeneration,
      lastTransitionTime: previous?.lastTransitionTime ?? isoTime(now).replace(/\.\d+Z$/, 'Z'),
    };
  };
  return {
    observedGeneration,
    phase,
    message: worst?.message,
    findings: worst ? findings : undefined,
    conditions: [
      condition('Ready', phase === 'Ready', 'Traffic is split as wanted.'),
      condition('Applied', isApplied, 'The routes carry the effective weights.'),
    ],
  };
}
