/** Random things happen to one Service, while a controller with a lagging cache works and crashes. */
import { expect } from 'vitest';
import { identityOf } from '../../../shared/kube/objects.ts';
import { exact, total } from '../../contract/meshes/mesh.ts';
import { service, split } from '../../support/builders.ts';
import { Referee } from './referee.ts';
import { DRAIN_MS, isGenerated, SITE, shop } from './world.ts';

const VERSIONS = ['v1', 'v2', 'v3', 'v4'];

const HAND_WRITTEN = [
  { service: 'shop', version: 'v1', weight: 3 },
  { service: 'shop', version: 'v2', weight: 1 },
];

class Crash extends Error {}

/** Marsaglia's xorshift. */
function dice(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const below = (limit) => {
    for (const shift of [13, -17, 5]) state ^= shift > 0 ? state << shift : state >>> -shift;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

/** Each kind has its own watch, so each lags by itself. Like the server's cache, it never goes back in time. */
class LaggingSource {
  #seen = new Map();
  #cursors = new Map();

  constructor(world) {
    this.world = world;
    this.memory = world.source();
    this.start = world.log.length;
  }

  catchUp(howMany) {
    for (const kind of new Set(this.world.log.map(({ object }) => object.kind))) {
      const after = this.#cursors.get(kind) ?? this.start;
      const due = this.world.log.slice(after).filter(({ object }) => object.kind === kind);
      for (const { revision, object, isDeleted } of due.slice(0, howMany(due.length))) {
        this.#cursors.set(kind, revision);
        if (revision > (this.#seen.get(identityOf(object)) ?? 0))
          this.memory[isDeleted ? 'forget' : 'remember'](object);
      }
    }
  }

  snapshot() {
    return this.memory.snapshot();
  }

  remember(object) {
    this.#seen.set(identityOf(object), this.world.log.length);
    this.memory.remember(object);
  }

  forget(object) {
    this.#seen.set(identityOf(object), this.world.log.length);
    this.memory.forget(object);
  }
}

export class Simulation {
  story = [];
  crashes = 0;
  timeout = 1;
  hasRelabelled = false;

  constructor(row, seed) {
    this.row = row;
    this.dice = dice(seed);
    this.world = shop(row);
    if (row.spec) this.world.change({});
    this.isHandWritten = seed % 3 === 0 && !row.mendsLate;
    if (this.isHandWritten) this.world.put(...row.ownBackends('shop', ['v1', 'v2'], SITE));
    this.world.put(this.manifest());
    this.referee = new Referee(this.world);
    this.source = new LaggingSource(this.world);
  }

  manifest() {
    const to = [
      ...(this.isHandWritten ? HAND_WRITTEN : [{ service: 'shop', weight: 4 }]),
      { service: 'legacy', weight: 1 },
    ];
    return this.row.route([{ to, timeout: `${this.timeout}s` }], SITE);
  }

  deployments() {
    return this.world.objects.filter(({ kind }) => kind === 'Deployment').map(({ metadata }) => metadata);
  }

  /** Each does one thing, and gives what the story should add. */
  happenings() {
    const { world, row } = this;
    const { below, pick } = this.dice;
    const one = pick(this.deployments());
    const version = pick(VERSIONS);
    const readiness = (ready) => () =>
      one && world.deploy(one.labels.serviceVersion, { name: one.name, ...ready }) && one.name;
    const shift = () => {
      const [part, other] = [pick([0, 10, 50, 75]), pick(VERSIONS.filter((name) => name !== version))];
      const weights = { [version]: 100 - part, [other]: part };
      return world.get('Split') && world.change(split('shop', weights).spec) && JSON.stringify(weights);
    };
    const remove = (object) => object && world.remove(object) && `${object.kind}/${object.metadata.name}`;
    return {
      shift,
      shiftAgain: shift,
      deploy: () =>
        !world.get('Deployment', `shop-${version}`) && world.deploy(version, { ready: below(3) }) && version,
      fail: readiness({ ready: 0 }),
      recover: readiness({ ready: 2 }),
      scaleToZero: readiness({ replicas: 0 }),
      undeploy: () => one && world.undeploy(one.name) && one.name,
      relabel: () => {
        this.hasRelabelled ||= Boolean(one);
        return one && world.deploy(version, { name: one.name, ready: below(2) }) && `${one.name} to ${version}`;
      },
      finishRollouts: () => this.finishRollouts(),
      features: () => {
        const spec = {
          rules: below(2) ? [{ name: 'qa', version, match: { headers: [{ name: 'x-qa', value: '1' }] } }] : null,
          mirror: below(2) ? { version: pick(VERSIONS), percent: 5 } : null,
          sticky: below(2) ? { cookie: 'side' } : null,
        };
        const chosen = Object.fromEntries(row.features.map((feature) => [feature, spec[feature]]));
        return world.get('Split') && world.change(chosen) && JSON.stringify(chosen);
      },
      reapply: () => {
        this.timeout += 1;
        return this.referee.reapplying(() => world.put(this.manifest()));
      },
      deleteSplit: () => !row.spec && remove(world.get('Split')),
      deleteRoute: () => below(2) && remove(world.route),
      deleteOurs: () => remove(pick(world.objects.filter(isGenerated))),
      deleteService: () => below(2) && remove(world.get('Service')),
      restoreService: () => !world.get('Service') && Boolean(world.put(service('shop'))),
    };
  }

  finishRollouts() {
    const { world } = this;
    for (const { name, labels } of this.deployments()) {
      const old = world
        .replicaSetsOf(name)
        .filter(({ metadata }) => metadata.name !== `${name}-${labels.serviceVersion}`);
      if (old.length > 0) world.deploy(labels.serviceVersion, { name }).remove(...old);
    }
    return true;
  }

  async runController() {
    const { below } = this.dice;
    const isLagging = below(3) === 0;
    this.source.catchUp((due) => (isLagging ? below(due + 1) : due));
    let writesLeft = below(3) === 0 ? below(4) : Infinity;
    this.story.push(
      `  controller${isLagging ? ', lagging' : ''}${writesLeft < Infinity ? `, for ${writesLeft} writes` : ''}`,
    );
    this.world.beforeWrite = () => {
      if (writesLeft-- === 0) throw new Crash();
    };
    try {
      await this.world.step(this.source);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      this.crashes += 1;
      this.source = new LaggingSource(this.world);
    }
    this.world.beforeWrite = () => {};
  }

  /** Left in peace, the controller reaches the right shares, and then writes nothing. */
  async rest() {
    const { world } = this;
    this.story.push('  rest');
    await world.settle();
    const writes = world.log.length;
    await world.step();
    expect(world.log.slice(writes)).toEqual([]);
    this.source = new LaggingSource(world);
    this.referee.atRest();
    const { spec, status } = world.get('Split') ?? {};
    if (!status?.adopted || status.vacantSince || !world.route) return;
    expect(world.problems()).toEqual([]);
    if (this.row.timeoutOf) expect(this.row.timeoutOf(world.read().rule)).toBe(`${this.timeout}s`);
    const said = status.versions.filter(({ effectiveWeight }) => effectiveWeight > 0);
    const shares = world.shares();
    expect(shares).toEqual({
      ...Object.fromEntries(said.map(({ name, effectiveWeight }) => [name, exact(effectiveWeight * 0.8)])),
      legacy: 20,
    });
    if (this.hasRelabelled || !spec.weights) return;
    const able = spec.weights.filter(({ version, weight }) => weight > 0 && this.referee.isReady(version));
    for (const { version, weight } of able)
      expect(shares[version]).toBe(exact((80 * weight) / total(able.map((one) => one.weight))));
    if (spec.weights.some(({ version, weight }) => weight > 0 && !this.referee.isReady(version)))
      expect(status.phase).toBe('Degraded');
  }

  async play(steps) {
    const { world } = this;
    const { below, pick } = this.dice;
    if (below(4) > 0) await this.rest();
    for (let step = 0; step < steps; step++) {
      const [name, happen] = pick(Object.entries(this.happenings()));
      const told = happen();
      if (told) this.story.push(`${name} ${told === true ? '' : told}`);
      for (let runs = below(3); runs > 0; runs--) {
        await this.runController();
        const pause = pick([0, 0, 500, 2000, 12_000, DRAIN_MS]);
        if (pause > 0) this.story.push(`  ${pause} ms`);
        world.now += pause;
      }
      if (below(5) === 0) await this.rest();
    }
    await this.rest();
    this.story.push('release');
    if (!world.get('Service')) world.put(service('shop'));
    this.referee.isReleasing = true;
    await world.release();
    expect(world.objects.filter(isGenerated)).toEqual([]);
    if (!world.route) return;
    expect([world.problems(), world.shares().legacy]).toEqual([[], 20]);
    if (!this.isHandWritten) expect(world.route.spec).toEqual(shop(this.row).put(this.manifest()).route.spec);
    expect([world.route.metadata.labels, world.route.metadata.annotations]).toEqual([undefined, undefined]);
  }
}
