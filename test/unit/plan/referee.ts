/** Checks the promises after every write to a World, by what the mesh would do with the stored objects. */
import { expect } from 'vitest';
import { readRecord } from '../../../shared/model/record.ts';
import { idOf } from '../../contract/meshes/mesh.ts';
import { DRAIN_MS, SETTLE_MS } from './world.ts';

const weighted = (weights = []) => weights.filter(({ weight }) => weight > 0).map(({ version }) => version);

export class Referee {
  isReleasing = false;
  removals = 0;
  #madeAt = new Map();
  #namedAt = new Map();
  /** These describe the time since the controller was last at rest, because its cache may be that far behind. */
  #entitled = new Set();
  #wereMissing = new Set();
  #wereUnready = new Set();
  #deletedByUser = new Set();
  #wasVacant = false;
  #allWeights = [];

  constructor(world) {
    this.world = world;
    this.before = this.#look();
    world.afterWrite = (event) => this.#check(event);
  }

  #workloads(kind, version) {
    return this.world.objects.filter(
      (one) => one.kind === kind && [undefined, one.spec.template.metadata.labels.serviceVersion].includes(version),
    );
  }

  isReady(version) {
    return this.#workloads('ReplicaSet', version).some(
      ({ status, metadata }) =>
        status.readyReplicas > 0 && this.world.get('Deployment', metadata.ownerReferences[0].name)?.spec.replicas > 0,
    );
  }

  #look() {
    const { row, objects } = this.world;
    return { named: row.mesh.named(objects), defined: row.mesh.defined(objects), shares: this.world.shares() };
  }

  atRest() {
    for (const set of [this.#entitled, this.#wereMissing, this.#wereUnready, this.#deletedByUser]) set.clear();
    this.#wasVacant = false;
    this.#allWeights = [];
    for (const name of Object.keys(this.before.shares)) this.#entitled.add(name);
    // A version whose backend is gone answers with an error, and has its traffic back when that is mended.
    for (const { name, effectiveWeight } of this.world.get('Split')?.status?.versions ?? []) {
      if (effectiveWeight > 0) this.#entitled.add(name);
    }
    this.#noteUsersWishes();
  }

  /** Re-applying the user's route moves no traffic. */
  reapplying(write) {
    const { shares } = this.before;
    const isProtected = readRecord(this.world.route)?.services.length && !this.world.row.mendsLate;
    write();
    if (isProtected) expect(this.before.shares, 'a re-apply moved traffic').toEqual(shares);
    return true;
  }

  #noteUsersWishes() {
    const { world } = this;
    const { spec, status } = world.get('Split') ?? {};
    for (const version of ['v1', 'v2', 'v3', 'v4']) {
      if (this.#workloads('Deployment', version).length === 0) this.#wereMissing.add(version);
      if (!this.isReady(version)) this.#wereUnready.add(version);
    }
    this.#wasVacant ||= !world.get('Service') || this.#workloads('Deployment').length === 0;
    for (const weights of [spec?.weights, status?.settled?.weights].filter(Boolean)) {
      this.#allWeights.push(weighted(weights));
      for (const version of weighted(weights)) this.#entitled.add(version);
    }
    // A relabelled Deployment's share stays with its pods, whichever label they have.
    for (const { deployment } of status?.handovers ?? []) {
      for (const { spec: set } of world.replicaSetsOf(deployment))
        this.#entitled.add(set.template.metadata.labels.serviceVersion);
    }
  }

  #check({ object, isOurs }) {
    const { world, before } = this;
    const after = this.#look();
    this.before = after;
    const gone = before.defined.filter((backend) => !after.defined.includes(backend));
    for (const backend of before.named) this.#namedAt.set(backend, world.now);
    for (const backend of after.defined) if (!before.defined.includes(backend)) this.#madeAt.set(backend, world.now);
    this.#noteUsersWishes();
    expect(world.row.mesh.faults(world.objects)).toEqual([]);
    if (!isOurs) {
      for (const backend of gone) this.#deletedByUser.add(backend);
      return;
    }
    const write = `after writing ${object.kind}/${object.metadata.name}`;
    for (const backend of gone) {
      this.removals += 1;
      const unnamedFor = world.now - (this.#namedAt.get(backend) ?? 0);
      expect(unnamedFor, `${write}, ${backend} is gone before it has drained`).toBeGreaterThanOrEqual(DRAIN_MS);
    }
    // A relay that has just been made, and that nothing names, carries no request yet.
    const id = idOf(object.kind, object.metadata.namespace, object.metadata.name);
    const isUnused = after.defined.includes(id) && !before.defined.includes(id) && !after.named.includes(id);
    this.#checkNewNames(before, after, write, isUnused);
    this.#checkShares(before, after, write);
  }

  #checkNewNames(before, after, write, isUnused) {
    const { world } = this;
    // Waiting would only prolong the failures, also those of a generated route, which the status speaks for.
    const carried = (world.get('Split')?.status?.versions ?? []).filter(({ effectiveWeight }) => effectiveWeight > 0);
    const inRoutes = [...Object.keys(before.shares), ...carried.map(({ name }) => name)];
    // Ready pods that no Deployment names any more are being replaced, and would be gone before a backend had settled.
    const isInDanger = (name) => this.#wereUnready.has(name) || this.#wereMissing.has(name);
    const wasFailing = this.#deletedByUser.size > 0 || inRoutes.some((name) => /^\d/.test(name) || isInDanger(name));
    for (const backend of after.named.filter((name) => !before.named.includes(name))) {
      if (this.#deletedByUser.has(backend) || (backend === 'Service prod/shop' && this.#wasVacant)) continue;
      expect(after.defined, `${write}, a route names what does not exist`).toContain(backend);
      if (isUnused || wasFailing || !this.#madeAt.has(backend) || backend === 'Service prod/shop') continue;
      expect(world.now - this.#madeAt.get(backend), `${write}, ${backend} has not settled`).toBeGreaterThanOrEqual(
        SETTLE_MS,
      );
    }
  }

  #checkShares(before, after, write) {
    const mayBorrow = this.#allWeights.some((versions) => versions.every((version) => this.#wereMissing.has(version)));
    const isSabotaged = this.#deletedByUser.size > 0 || this.#wasVacant;
    for (const name of Object.keys(after.shares).filter((one) => !(one in before.shares))) {
      if (name === 'legacy' || (/^\d/.test(name) && isSabotaged)) continue;
      const isAllowed = name === 'shop' ? this.#wasVacant || this.isReleasing : mayBorrow || this.#entitled.has(name);
      expect(isAllowed, `${write}, ${name} gets traffic that nobody gave it`).toBe(true);
      this.#entitled.add(name);
    }
    if (before.shares.legacy === 20 && this.world.route && !isSabotaged) {
      expect(after.shares.legacy, `${write}, the third party's share has changed`).toBe(20);
    }
  }
}
