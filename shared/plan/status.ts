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
import type { Version } from './versions.ts';

const SEVERITIES = ['Failed', 'Pending', 'Degraded', 'Warning'] as const;
const MOST_FINDINGS = 32;
const LONGEST_MESSAGE = 1024;

export interface Traffic {
  versions: Version[];
  wanted: Weights;
  /** Empty where no route carries the split. */
  effective: Weights;
  unable: string[];
  /** Absent: those in the stored status stand. */
  backends?: Backend[];
}

function stateOf(version: Version | undefined): VersionState {
  if (!version) return 'Missing';
  return version.ready > 0 ? 'Ready' : 'Unready';
}

export function versionStatuses({ spec, status }: Split, traffic: Traffic, now: number): VersionStatus[] {
  const { versions, wanted, effective, unable } = traffic;
  const total = spec.weights ? totalOf(spec.weights) : 100;
  const onTotal = (weights: Weights, name: string): number =>
    Math.round((weightOf(weights, name) * total * 100) / (totalOf(weights) || 1)) / 100;
  const weighted = [...wanted, ...effective].filter(({ weight }) => weight > 0).map(({ version }) => version);
  return [...new Set([...versions.map(({ name }) => name), ...weighted])].sort(compareVersions).map((name) => {
    const version = versions.find((candidate) => candidate.name === name);
    const previous = status?.versions?.find((candidate) => candidate.name === name);
    const effectiveWeight = onTotal(effective, name);
    const drainedAt = previous?.effectiveWeight ? isoTime(now) : previous?.drainedAt;
    const deployments = version?.deployments.map(({ metadata }) => ({ name: metadata.name, uid: metadata.uid }));
    const named = traffic.backends?.filter((backend) => backend.version === name).map((backend) => backend.name);
    const backends = named ? [...new Set(named)].sort() : previous?.backends;
    return {
      name,
      state: stateOf(version),
      ready: version?.ready ?? 0,
      replicas: version?.replicas ?? 0,
      weight: onTotal(wanted, name),
      effectiveWeight,
      lent: unable.includes(name) ? true : undefined,
      deployments: deployments?.length ? deployments : undefined,
      backends: backends?.length ? backends : undefined,
      drainedAt: effectiveWeight > 0 ? undefined : drainedAt,
    };
  });
}

/** The stored weights, with each version's present Deployments: the next relabel is recognised by those. */
export function versionsAhead(split: Split, versions: Version[], now: number): VersionStatus[] {
  const stored = split.status?.versions ?? [];
  const present = versionStatuses(split, { versions, wanted: [], effective: [], unable: [] }, now);
  return [
    ...stored.map((one) => ({
      ...one,
      deployments: present.find(({ name }) => name === one.name)?.deployments ?? one.deployments,
    })),
    ...present.filter(({ name }) => !stored.some((one) => one.name === name)),
  ];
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
