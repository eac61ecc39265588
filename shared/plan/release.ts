/** Hands the routes back, and then removes what we generated. */
import type { Finding } from '../model/split.ts';
import type { Scene } from '../providers/provider.ts';
import { keepBackends, keepRelays } from './backends.ts';
import { changeTo, isOurs, marked } from './ownership.ts';
import { releaseAdopted } from './route-changes.ts';
import { type Change, earliest } from './snapshot.ts';
import type { Survey } from './survey.ts';
import { SPLIT_COPY_ANNOTATION } from '../model/labels.ts';
import { copyOnService } from './restore.ts';
import type { Situation } from './situation.ts';

export interface Release {
  changes: Change[];
  findings: Finding[];
  /** Nothing is left to do, now or later. */
  isDone: boolean;
  wakeAt?: number;
}

export function hasOurMarks(scene: Scene, surveys: Survey[]): boolean {
  return (
    scene.objects.some((object) => isOurs(object, scene)) ||
    scene.service?.metadata.annotations?.[SPLIT_COPY_ANNOTATION] !== undefined ||
    surveys.some(({ sightings }) => sightings.some(({ stored, isUntouchable }) => stored && !isUntouchable))
  );
}

/** With `keep`, what we generated stays as it is, label and all, so that opting in again picks it up. */
export function release({ scene, surveys, snapshot, now }: Situation, leave: 'restore' | 'keep'): Release {
  const { failures = [] } = snapshot;
  const outcomes = surveys.flatMap(({ provider, sightings }) =>
    sightings.map((sighting) => releaseAdopted(provider, scene, sighting, leave)),
  );
  const routeChanges = [...outcomes.flatMap(({ changes }) => changes), ...copyOnService(scene, undefined)];
  const findings = outcomes.flatMap((outcome) => outcome.findings);
  if (leave === 'keep') return { changes: routeChanges, findings, isDone: routeChanges.length + findings.length === 0 };

  const ours = surveys.flatMap(({ provider, generated }) =>
    generated.map((before) => ({ before, provider: provider.name, plain: provider.standDown?.(before, scene) })),
  );
  const withdrawals = ours.flatMap(({ before, provider, plain }): Change[] =>
    plain ? changeTo(marked(plain, scene), before, provider) : [{ action: 'delete', before, provider }],
  );
  const kept = [
    ...surveys.map((survey) => keepRelays(scene, survey, [], failures, now)),
    ...keepBackends(scene, surveys, { active: [], versions: [], failures }, now).values(),
  ];
  const changes = [...routeChanges, ...withdrawals, ...kept.flatMap(({ makes, breaks }) => [...makes, ...breaks])];
  const wakeAt = earliest(kept.map((part) => part.wakeAt));
  const unseen = surveys.filter(({ provider }) => provider.listed?.isPartial && hasOurMarks(scene, surveys));
  findings.push(...unseen.flatMap(({ provider }) => provider.listed?.findings ?? []));
  const held = [...ours.flatMap(({ plain }) => plain?.metadata.name ?? []), ...kept.flatMap((part) => part.held)];
  if (held.length > 0 && changes.length === 0 && wakeAt === undefined) {
    const message = `Your own rules still name ${held.join(', ')}, which we made. Each is removed once no route names it.`;
    findings.push({ severity: 'Warning', reason: 'StillNamed', message });
  }
  return { changes, findings, wakeAt, isDone: changes.length === 0 && !hasOurMarks(scene, surveys) };
}
