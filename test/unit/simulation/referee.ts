/** Checks the promises after every write, by what the mesh would do with the stored objects. */
import { DRAIN_MS, type Stored, type World } from '../plan/world.ts';
import type { Tally } from './checks.ts';
import { type Fleet, type Pods, VERSIONS } from './fleet.ts';
import { type Model, weighted } from './model.ts';
import { Settling } from './settling.ts';
import {
  areAlike,
  type Entrance,
  isPlain,
  keepsThirdParty,
  selectedBy,
  sharesOfBackends,
  type Traffic,
  told,
  trafficIn,
  versionOf,
} from './traffic.ts';

export class Referee {
  traffic: Traffic;
  /** The Service has opted out. */
  isReleasing = false;
  /** The namespace is being restored: absences prove nothing, and a generated route may rest on a guess. */
  isRestoring = false;
  readonly settling: Settling;
  readonly #world: World;
  readonly #fleet: Fleet;
  readonly #model: Model;
  readonly #tally: Tally;
  /** These describe the time since the controller was last at rest, because it may be that far behind. */
  readonly #wishes = new Map<string, string[]>();
  readonly #hadTraffic = new Set<string>();
  readonly #followed = new Set<string>();
  readonly #wereMissing = new Set<string>();
  /** Kept until the controller has seen the Service and a version again. */
  #vacancy?: { since: number; isAnythingLeft: boolean };

  constructor(world: World, fleet: Fleet, model: Model, tally: Tally) {
    [this.#world, this.#fleet, this.#model, this.#tally] = [world, fleet, model, tally];
    this.traffic = trafficIn(world);
    this.settling = new Settling(world, fleet, model, tally);
    this.settling.begin(this.traffic);
    world.afterWrite = (stored) => this.#afterWrite(stored);
  }

  get isVacant(): boolean {
    return this.#world.find('Service')?.spec.selector.app !== 'shop' || this.#fleet.deployments.length === 0;
  }

  entrance(name: string): Entrance | undefined {
    return this.traffic.entrances.find((one) => one.name === name);
  }

  /** The controller has seen everything, and could write what it wished. */
  caughtUp(): void {
    if (!this.isVacant) this.#vacancy = undefined;
    this.settling.caughtUp(this.traffic);
    this.#model.endRollouts();
  }

  /** Forgets what the controller can no longer be acting on. */
  atRest(): void {
    for (const memory of [this.#wishes, this.#followed, this.#wereMissing]) memory.clear();
    const legs = this.traffic.entrances.flatMap((entrance) => entrance.legs);
    // With no route left to show it, the last routing is still the one to put back.
    if (legs.some(({ id }) => versionOf(id))) this.#hadTraffic.clear();
    for (const leg of legs.filter(({ id }) => !isPlain(id))) {
      this.#hadTraffic.add(versionOf(leg.id) ?? leg.id);
      for (const { version } of selectedBy(leg, this.#fleet.pods)) this.#hadTraffic.add(version);
    }
    this.settling.atRest(this.traffic);
    this.#noteStory();
  }

  /** A user's write of the route, which must move no traffic. */
  reapplying(write: () => void): void {
    const shares = (): Record<string, number> => sharesOfBackends(this.entrance('shop') as Entrance);
    const before = shares();
    write();
    this.#tally.check(
      're-apply moves nothing',
      areAlike(before, shares(), 0.01),
      () => `${told(before)} became ${told(shares())}`,
    );
  }

  #noteVacancy(): void {
    const [world, model] = [this.#world, this.#model];
    if (this.isVacant && !this.isRestoring) {
      this.#vacancy ??= { since: world.now, isAnythingLeft: true };
      this.#vacancy.isAnythingLeft &&= world.find('Service') !== undefined || this.#fleet.deployments.length > 0;
    }
    if (this.#vacancy && world.now - this.#vacancy.since >= DRAIN_MS) model.outlast(this.#vacancy.isAnythingLeft);
  }

  #noteStory(): void {
    this.#noteVacancy();
    const model = this.#model;
    const wishes = model.wanted.length > 0 ? model.wanted.map(weighted) : [[...VERSIONS]];
    for (const versions of wishes) this.#wishes.set(versions.join(), versions);
    for (const deployment of model.following.keys()) this.#followed.add(deployment);
    for (const version of VERSIONS) if (!this.#fleet.exists(version)) this.#wereMissing.add(version);
  }

  #afterWrite(stored: Stored): void {
    const { kind } = stored.object;
    const before = this.traffic;
    const isRouting = !['Deployment', 'ReplicaSet', 'Split'].includes(kind);
    if (isRouting) this.traffic = trafficIn(this.#world);
    this.#noteStory();
    this.settling.afterWrite(before, this.traffic, stored);
    if (!stored.isOurs || !isRouting) return;
    const faults = this.#world.row.mesh.faults(this.traffic.objects);
    this.#tally.check('valid objects', faults.length === 0, () => faults.join('; '));
    for (const entrance of this.traffic.entrances) {
      const earlier = before.entrances.find(({ name }) => name === entrance.name);
      if (earlier) this.#checkEntrance(earlier, entrance);
    }
  }

  #checkEntrance(before: Entrance, after: Entrance): void {
    const tally = this.#tally;
    const [was, is] = [sharesOfBackends(before), sharesOfBackends(after)];
    const change = (): string => `route ${after.name} went from ${told(was)} to ${told(is)}`;
    if (this.traffic.named.every((id) => this.traffic.defined.includes(id))) this.#checkShares(before, after, change);
    if (this.isReleasing || (this.isRestoring && after.name === 'generated')) return;
    if (after.isPlain && !before.isPlain) tally.check('released only when due', this.#model.mayBeReleased, change);
    if (!(this.#model.mayBeReleased && this.#vacancy)) this.#checkNewcomers(before, after, change);
  }

  #checkShares(before: Entrance, after: Entrance, change: () => string): void {
    const tally = this.#tally;
    if (this.#model.isSuspended && before.legs.every(({ selector }) => selector))
      tally.check('still while suspended', areAlike(sharesOfBackends(before), sharesOfBackends(after), 0.01), change);
    if (keepsThirdParty(before))
      tally.check('third party keeps its share', keepsThirdParty(after), () => `it has ${after.thirdParty}%`);
  }

  #checkNewcomers(before: Entrance, after: Entrance, change: () => string): void {
    const tally = this.#tally;
    const reached = ({ legs }: Entrance): Pods[] =>
      legs.filter(({ id }) => !isPlain(id)).flatMap((leg) => selectedBy(leg, this.#fleet.pods));
    const earlier = reached(before);
    for (const pods of reached(after).filter((one) => !earlier.includes(one))) {
      tally.check('no traffic unless given', this.#isEntitled(pods), () => `${change()}, and reaches ${pods.name}`);
      this.#hadTraffic.add(pods.version);
    }
  }

  #isEntitled({ version, deployment }: Pods): boolean {
    const mayBorrow = (versions: string[]): boolean => versions.every((one) => this.#wereMissing.has(one));
    return (
      this.#hadTraffic.has(version) ||
      this.#followed.has(deployment) ||
      [...this.#wishes.values()].some((versions) => versions.includes(version) || mayBorrow(versions))
    );
  }
}
