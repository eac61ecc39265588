/**
 * A cluster in memory, with a clock of its own. The product's `reconcile` writes to it as to an API server, through the
 * product's route admission. Whatever is stored is frozen, so code that mutates its input throws.
 */
import { ApiError } from '../../../shared/kube/api.ts';
import { identityOf } from '../../../shared/kube/objects.ts';
import { DEFAULT_SETTINGS } from '../../../shared/model/settings.ts';
import { Contests } from '../../../shared/reconcile/contests.ts';
import { reconcile } from '../../../shared/reconcile/reconcile.ts';
import { MemorySource } from '../../../shared/reconcile/source.ts';
import { scriptsIn } from '../../../shared/script/catalog.ts';
import { admitRoute } from '../../../webhook/admission/routes.ts';
import { withDefaults } from '../../contract/meshes/gateway-api.ts';
import { problemsOf } from '../../contract/meshes/mesh.ts';
import { requestTo } from '../../contract/rows.ts';
import { pluralOf } from '../../sandbox/kinds.ts';
import { deployment, service, split } from '../../support/builders.ts';

export const SITE = { namespace: 'prod', host: 'shop.test' };
export const SETTLE_MS = 2000;
export const DRAIN_MS = 30_000;

const BUNDLED = { scripts: await scriptsIn(undefined), unlisted: [] };

export const copyOf = (value) => JSON.parse(JSON.stringify(value));
export const isGenerated = ({ kind, metadata }) =>
  kind !== 'Split' && 'trafficsplit.dev/service' in (metadata.labels ?? {});

function frozen(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

function merged(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}

const sorted = (value) =>
  JSON.stringify(value, (_key, item) =>
    item?.constructor === Object ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );

export class World {
  now = Date.parse('2030-01-01T00:00:00Z');
  /** Every stored revision and deletion: `{ revision, object, isDeleted, isOurs }`. */
  log = [];
  warnings = [];
  /** Called around each write. `beforeWrite` is only for the controller's, and may throw to crash it. */
  beforeWrite = () => {};
  afterWrite = () => {};
  /** False stands for --direct with no server. */
  hasAdmission = true;
  #objects = new Map();

  constructor(row, { kinds = row.kinds, ...settings } = {}) {
    this.row = row;
    this.settings = {
      ...DEFAULT_SETTINGS,
      provider: row.provider,
      allowHosts: ['*'],
      allowGateways: ['*'],
      ...settings,
    };
    this.resources = kinds.map(({ apiVersion, kind }) => {
      const [group, version] = apiVersion.split('/');
      return { group, version, kind, plural: pluralOf(kind), namespaced: true };
    });
  }

  get objects() {
    return [...this.#objects.values()];
  }

  get(kind, name = 'shop', namespace = SITE.namespace) {
    return this.objects.find(
      (one) => one.kind === kind && one.metadata.name === name && one.metadata.namespace === namespace,
    );
  }

  get status() {
    return this.get('Split').status;
  }

  /** The user's route. */
  get route() {
    return this.get(this.row.kinds[0].kind);
  }

  get reasons() {
    return (this.status.findings ?? []).map(({ reason }) => reason);
  }

  read(request) {
    return this.row.mesh.read(this.objects, { ...requestTo(this.row.callee, SITE), ...request });
  }

  shares(request) {
    return this.read(request).shares;
  }

  problems() {
    return problemsOf(this.row.mesh, this.objects);
  }

  /** Creates or replaces, as `kubectl replace` does: our marks are not in the request. */
  put(...objects) {
    for (const object of objects) {
      const placed = { ...object, metadata: { namespace: SITE.namespace, ...object.metadata } };
      this.#store({ status: this.#objects.get(identityOf(placed))?.status, ...placed }, false);
    }
    return this;
  }

  /** As `kubectl edit` does. */
  edit(object, change) {
    const copy = copyOf(object);
    change(copy);
    return this.put(copy);
  }

  remove(...objects) {
    for (const object of objects.filter(Boolean)) this.#commit(object, { isDeleted: true, isOurs: false });
    return this;
  }

  /** A Deployment and its ReplicaSet. Giving `name` another version starts a relabel: the old ReplicaSet stays. */
  deploy(version, { app = 'shop', replicas = 2, ready = replicas, ...options } = {}) {
    const manifest = deployment(app, version, { replicas, ...options });
    const { name } = manifest.metadata;
    if (version !== undefined) manifest.spec.template.metadata.labels.serviceVersion = version;
    this.put(manifest);
    const { uid } = this.get('Deployment', name).metadata;
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'Deployment', name, uid, controller: true }];
    const metadata = { name: `${name}-${version}`, ownerReferences };
    return this.put({ ...manifest, kind: 'ReplicaSet', metadata, status: { readyReplicas: ready } });
  }

  replicaSetsOf(name) {
    return this.objects.filter(
      ({ kind, metadata }) => kind === 'ReplicaSet' && metadata.ownerReferences[0].name === name,
    );
  }

  undeploy(name) {
    return this.remove(this.get('Deployment', name), ...this.replicaSetsOf(name));
  }

  /** Plain Services, with whatever the row's routes need in order to name them. */
  serve(...names) {
    return this.put(...names.flatMap((name) => [service(name), ...(this.row.plainBackends?.(name, SITE) ?? [])]));
  }

  /** Changes the Split's spec, or makes the Split. Null removes a field. */
  change(spec, name = 'shop') {
    const stored = this.get('Split', name) ?? { ...split(name, {}), spec: { ...this.row.spec } };
    return this.put({ ...stored, spec: merged(stored.spec, spec) });
  }

  /** Sets the weights and more, and lets the controller finish. */
  set(weights, spec = {}, name = 'shop') {
    return this.change({ ...split(name, weights).spec, ...spec }, name).settle();
  }

  /** Opts the Service out, and waits for everything to go. */
  release(name = 'shop', annotations = {}) {
    return this.edit(this.get('Service', name), ({ metadata }) => {
      metadata.annotations = { 'trafficsplit.dev/enabled': 'false', ...annotations };
    }).drain();
  }

  source(name = 'shop') {
    const source = MemorySource.of({ namespace: SITE.namespace, name }, [], this.resources, this.settings);
    source.index.catalog = BUNDLED;
    for (const object of this.objects) source.remember(object);
    return source;
  }

  /** One run of the controller. The clock stands still. */
  async step(source = this.source()) {
    const api = this.#api();
    const viaAdmission = this.hasAdmission;
    return reconcile({ api, source, contests: new Contests(), call: {}, viaAdmission, now: () => this.now });
  }

  /** Runs the controller for every Service until the routes are as wanted. */
  settle() {
    return this.#run(({ isWaiting }) => isWaiting);
  }

  /** The same, and on until no timer is left. */
  drain() {
    return this.#run(() => true);
  }

  async #run(isWorthWaiting) {
    for (let round = 0; round < 20; round++) {
      const before = this.log.length;
      const apps = this.objects.filter(({ kind }) => kind === 'Split' || kind === 'Deployment');
      const names = new Set([
        'shop',
        ...apps.map(({ kind, metadata }) => (kind === 'Split' ? metadata.name : metadata.labels.app)),
      ]);
      const results = [];
      for (const name of names) results.push(await this.step(this.source(name)));
      const [failure] = results.flatMap(({ failures }) => failures);
      if (failure) throw new Error(failure.message);
      if (names.size > 1 && this.log.length > before) continue;
      const times = results.filter(isWorthWaiting).flatMap(({ wakeAt }) => wakeAt ?? []);
      if (times.length === 0) return this;
      this.now = Math.max(this.now, Math.min(...times));
    }
    throw new Error(`The controller does not come to rest: ${JSON.stringify(this.log.slice(-2))}`);
  }

  #store(given, isOurs) {
    const oldObject = this.#objects.get(identityOf(given));
    let object = withDefaults(copyOf(given));
    if (this.hasAdmission && [object, oldObject].some((one) => one?.metadata.labels?.['trafficsplit.dev/routed'])) {
      const verdict = admitRoute({ object: frozen(object), oldObject, namespace: object.metadata.namespace });
      if (verdict.denial) throw new ApiError(400, 'BadRequest', verdict.denial);
      this.warnings.push(...(verdict.warnings ?? []));
      object = withDefaults(copyOf(verdict.object ?? object));
    }
    const revision = this.log.length + 1;
    // Each creation has a second to itself, so that ages differ without the clock moving.
    const born = { uid: `uid-${revision}`, creationTimestamp: new Date(revision * 1000).toISOString(), generation: 0 };
    const { uid, creationTimestamp, generation } = oldObject?.metadata ?? born;
    const isChanged = !oldObject || sorted(object.spec) !== sorted(oldObject.spec);
    const metadata = { ...object.metadata, uid, creationTimestamp, generation: generation + Number(isChanged) };
    for (const map of ['labels', 'annotations'])
      if (Object.keys(metadata[map] ?? {}).length === 0) delete metadata[map];
    return this.#commit(frozen({ ...object, metadata: { ...metadata, resourceVersion: String(revision) } }), {
      isOurs,
    });
  }

  #commit(object, { isDeleted = false, isOurs }) {
    if (isDeleted) this.#objects.delete(identityOf(object));
    else this.#objects.set(identityOf(object), object);
    const event = { revision: this.log.length + 1, object, isDeleted, isOurs };
    this.log.push(event);
    this.afterWrite(event);
    return object;
  }

  #api() {
    const at = ({ resource, namespace, name }) =>
      this.#objects.get(`${resource.group}/${resource.kind}/${namespace}/${name}`);
    const current = (stored, { resourceVersion }) => {
      this.beforeWrite();
      if (!stored) throw new ApiError(404, 'NotFound', 'not found');
      if (resourceVersion !== stored.metadata.resourceVersion) throw new ApiError(409, 'Conflict', 'conflict');
      return stored;
    };
    return {
      get: async (address) => at(address),
      list: async ({ kind }, { namespace }) => ({
        items: this.objects.filter((one) => one.kind === kind && one.metadata.namespace === namespace),
      }),
      create: async (_resource, object) => {
        this.beforeWrite();
        if (this.#objects.has(identityOf(object))) throw new ApiError(409, 'AlreadyExists', 'exists');
        return this.#store(object, true);
      },
      patch: async (address, { body }) => this.#store(merged(current(at(address), body.metadata), body), true),
      replace: async (_resource, object) =>
        this.#store(
          { ...current(this.#objects.get(identityOf(object)), object.metadata), status: object.status },
          true,
        ),
      delete: async (address, { preconditions }) => {
        if (at(address)) this.#commit(current(at(address), preconditions), { isDeleted: true, isOurs: true });
      },
    };
  }
}

/** Service shop with ready versions, the first being the oldest, and the user's route if one is outlined. */
export function shop(row, rules, { versions = ['v1', 'v2'], ...settings } = {}) {
  const world = new World(row, settings).serve('shop', 'legacy');
  for (const version of versions) world.deploy(version);
  return rules ? world.put(row.route(rules, SITE)) : world;
}

export const PLAIN = [{ to: [{ service: 'shop' }] }];
