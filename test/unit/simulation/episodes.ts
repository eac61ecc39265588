/**
 * Happenings that take time. What is due after one depends on what the controller had seen before it, so each begins
 * by letting the controller catch up.
 */
import type { Json } from '../../sandbox/kinds.ts';
import { DRAIN_MS, SETTLE_MS, SITE } from '../plan/world.ts';
import { VERSIONS } from './fleet.ts';
import { deploy, endTroubles, type Happening, loseService, recover, shift } from './happenings.ts';
import { weighted } from './model.ts';
import { exported } from './routes.ts';
import type { Story } from './story.ts';

/** Brings about a Split at rest whose versions are all ready, and whose weights the story knows. */
export async function calm(story: Story): Promise<void> {
  const { fleet, model, world, dice } = story;
  story.tell('everything is put right');
  endTroubles(story, () => true);
  for (const name of fleet.deployments) {
    recover(story, name);
    fleet.finish(name);
  }
  if (!story.referee.traffic.entrances.length) world.put(story.manifest());
  await story.rest();
  const [wanted, ...others] = model.wanted;
  if (wanted && others.length === 0 && weighted(wanted).every((version) => fleet.isReady(version))) return;
  story.set({ [dice.pick(fleet.pods)?.version ?? '']: 100 });
  await story.rest();
}

/** A label that no pod has. Now and then, one that another Deployment has too, or the one that this had before. */
function nextLabel({ fleet, dice }: Story, name: string): string | undefined {
  const isOthersOld = (version: string): boolean =>
    fleet.pods.some((pods) => pods.version === version && pods.isOld && pods.deployment !== name);
  const possible = VERSIONS.filter((version) => version !== fleet.versionOf(name) && !isOthersOld(version));
  return dice.pick(dice.oneIn(3) ? possible : possible.filter((version) => !fleet.exists(version)));
}

function beginRelabel(story: Story, name: string, version: string): void {
  story.tell(`relabel ${name} from ${story.fleet.versionOf(name)} to ${version}`);
  story.model.relabel(name, version);
  story.fleet.relabel(name, version);
}

function roll(story: Story, name: string, canStart: boolean): boolean {
  if (!story.fleet.step(name, canStart)) return false;
  const sets = story.fleet.podsOf(name).map(({ version, ready, replicas }) => `${version} ${ready}/${replicas}`);
  story.tell(`  ${name} has ${sets.join(', ')}`);
  return true;
}

/** A relabel that goes some of the way, so that later happenings meet it under way. */
async function relabel(story: Story): Promise<void> {
  const { fleet, dice, model, controller } = story;
  endTroubles(story, () => true);
  await story.rest();
  const name = dice.pick(fleet.deployments) ?? '';
  const version = nextLabel(story, name);
  if (!version || controller.refusal || model.mayBeReleased) return;
  const isShared = fleet.naming(fleet.versionOf(name)).length > 1 || fleet.naming(version).length > 0;
  if (dice.oneIn(4) && !fleet.rolling.length) shift(story);
  beginRelabel(story, name, version);
  for (let steps = dice.below(6); steps > 0 && roll(story, name, true); steps--) await story.stumble();
  if (isShared) fleet.finish(name);
  await story.run();
}

async function rollOn(story: Story): Promise<void> {
  if (story.fleet.rolling.length === 0) await relabel(story);
  for (const name of story.fleet.rolling)
    for (let steps = 1 + story.dice.below(6); steps > 0 && roll(story, name, true); steps--) await story.stumble();
}

/** A Deployment with weight, and a free label. */
async function relabelWeighted(story: Story): Promise<string | undefined> {
  const { fleet, dice, model } = story;
  await calm(story);
  const name = dice.pick(model.wanted.flatMap(weighted).flatMap((version) => fleet.naming(version)));
  const version = dice.pick(VERSIONS.filter((one) => !fleet.exists(one)));
  if (!name || !version || fleet.naming(fleet.versionOf(name)).length > 1) return undefined;
  beginRelabel(story, name, version);
  await story.run();
  return name;
}

/** Every pod starts, quickly or slowly, and the controller sees each step. No request may fail. */
async function watchedRollout(story: Story): Promise<void> {
  const { referee, dice } = story;
  const name = await relabelWeighted(story);
  if (!name) return;
  const startTime = dice.pick([0, 100, 3000, 20_000]);
  // A backend of the user's cannot be widened.
  referee.settling.isWatchingRollout = !story.isHandWritten;
  do {
    while (roll(story, name, false)) await story.run();
    story.tell(`  ${startTime} ms`);
    await story.runFor(startTime);
  } while (roll(story, name, true) && (await story.run()));
  await story.runFor(DRAIN_MS);
  await story.rest();
  referee.settling.isWatchingRollout = false;
}

/** The rollout stalls, and someone gives the old label its traffic back. */
async function rollBackRelabel(story: Story): Promise<void> {
  const { fleet, dice } = story;
  const name = await relabelWeighted(story);
  if (!name) return;
  for (let steps = dice.below(4); steps > 0 && roll(story, name, true); steps--) await story.stumble();
  const old = fleet.podsOf(name).find(({ isOld }) => isOld);
  if (!old) return;
  story.set({ [old.version]: 100 });
  await story.stumble();
  await story.runFor(dice.pick([0, DRAIN_MS]));
  await story.rest();
}

async function deleteSplit(story: Story): Promise<void> {
  await calm(story);
  story.tell('delete the Split');
  story.world.remove(story.world.find('Split'));
  await story.stumble();
  await story.rest();
}

async function outage(story: Story): Promise<void> {
  loseService(story);
  story.tell(`  ${3 * DRAIN_MS} ms`);
  await story.runFor(3 * DRAIN_MS);
  await calm(story);
}

/** As `kubectl create -f` or Velero does it: any order, any pauses, and what exists by then is skipped. */
export async function restore(story: Story): Promise<void> {
  const { world, dice, fleet, referee, controller } = story;
  await calm(story);
  const stored = world.objects.filter(({ metadata }) => metadata.namespace === SITE.namespace);
  const backup = stored.filter(({ kind }) => kind !== 'ReplicaSet').map(exported);
  story.tell('back the namespace up, and lose it');
  referee.isRestoring = true;
  world.remove(...stored);
  controller.restart();
  for (const object of dice.shuffled(backup)) {
    const { kind, metadata } = object;
    const exists = world.find(kind, metadata.name) !== undefined;
    const pause = dice.pick([undefined, undefined, 0, 2 * SETTLE_MS, 3 * DRAIN_MS]);
    story.tell(
      `  ${exists ? 'skip' : 'restore'} ${kind}/${metadata.name}${pause === undefined ? '' : `, then the controller for ${pause} ms`}`,
    );
    if (!exists) world.put(object);
    if (kind === 'Deployment') fleet.start(metadata.name);
    if (kind === 'Deployment' && dice.oneIn(2)) fleet.setReady(metadata.name, true);
    if (pause !== undefined) await story.runFor(pause);
  }
  for (const name of fleet.deployments) fleet.setReady(name, true);
  await story.rest();
  referee.isRestoring = false;
}

const changesIn = ({ world }: Story): number => world.status.history?.filter(({ state }: Json) => state).length ?? 0;

/** A version with weight fails and returns, again and again. */
async function flap(story: Story): Promise<void> {
  const { fleet, dice } = story;
  await calm(story);
  const [first, second] = dice.shuffled(fleet.pods);
  if (!first || !second || first.version === second.version) return;
  story.set({ [first.version]: 50, [second.version]: 50 });
  await story.rest();
  const [changes, times] = [changesIn(story), dice.pick([2, 3, 3, 16])];
  const pause = times === 16 ? SETTLE_MS : dice.pick([0, 500, SETTLE_MS]);
  story.tell(`${first.deployment} flaps ${times} times, every ${pause} ms`);
  for (let turn = 0; turn < 2 * times; turn++) {
    fleet.setReady(first.deployment, turn % 2 === 1);
    await story.runFor(pause);
  }
  await story.rest();
  const left = changesIn(story);
  story.tally.check('history keeps changes', left >= Math.min(changes, 2), () => `${left} of ${changes} are left`);
}

/** Every version with weight fails, and someone shifts to a new Deployment, and perhaps to an older one too. */
async function rescue(story: Story): Promise<void> {
  const { fleet, dice, model } = story;
  await calm(story);
  const failing = model.wanted.flatMap(weighted);
  const older = fleet.pods.find(({ version }) => !failing.includes(version))?.version;
  story.tell(`${failing.join(' and ')} fail`);
  for (const name of failing.flatMap((version) => fleet.naming(version))) fleet.setReady(name, false);
  const before = fleet.deployments;
  deploy(story);
  const name = fleet.deployments.find((one) => !before.includes(one));
  if (!name) return;
  story.set(older && dice.oneIn(2) ? { [older]: 50, [fleet.versionOf(name)]: 50 } : { [fleet.versionOf(name)]: 100 });
  await story.rest();
}

export const EPISODES = {
  relabel,
  rollOn,
  watchedRollout,
  rollBackRelabel,
  deleteSplit,
  outage,
  restore,
  flap,
  rescue,
} satisfies Record<string, Happening>;
