/** One Split with an adopted route, and the time from a write to that route's change, seen on one watch. */
import type { Api } from '../sandbox/api.ts';
import { type Json, typeOf } from '../sandbox/kinds.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { eventually, sleep } from '../sandbox/wait.ts';
import { deployment, service, split, virtualService } from '../support/builders.ts';
import { weightsIn } from '../support/routes.ts';
import { replicaSetOf } from './fleet.ts';
import { timed } from './report.ts';

const NAMESPACE = 'probe';
const VERSIONS = ['v1', 'v2'];

export class Probe {
  readonly namespace: string;
  readonly #api: Api;
  /** With a controller manager, readiness starts at the pod; without, at its ReplicaSet. */
  readonly #hasPods: boolean;
  #onRoute = (_route: Json): void => {};
  #round = 0;

  private constructor(api: Api, namespace: string, hasPods: boolean) {
    this.namespace = namespace;
    this.#api = api.in(namespace);
    this.#hasPods = hasPods;
  }

  static async create(
    sandbox: Sandbox,
    signal: AbortSignal,
    { hasPods = false, namespace = NAMESPACE } = {},
  ): Promise<Probe> {
    await sandbox.api.apply({ ...typeOf('Namespace'), metadata: { name: namespace } });
    const probe = new Probe(sandbox.api, namespace, hasPods);
    const api = probe.#api;
    await api.apply(service('web'), virtualService('web'), split('web', { v1: 50, v2: 50 }));
    for (const version of VERSIONS) {
      const stored = await api.apply(deployment('web', version));
      if (!hasPods) await api.create(replicaSetOf(stored));
      await eventually(async () => (await probe.#readiness(version, true))());
    }
    await eventually(async () => (await api.get('Split', 'web')).status?.phase === 'Ready');
    await api.watch(
      { ...virtualService('web') },
      signal,
      ({ object }) => object.metadata.name === 'web' && probe.#onRoute(object),
    );
    return probe;
  }

  /** The baseline: one patch of the route's rules. Like any write to an adopted route, it passes admission. */
  directPatch(): Promise<number> {
    const value = `${++this.#round}s`;
    return this.#until(
      () => this.#api.patch('VirtualService', 'web', [{ op: 'add', path: '/spec/http/0/timeout', value }]),
      ({ spec }) => spec.http[0].timeout === value,
    );
  }

  shift(): Promise<number> {
    const v2 = 1 + (++this.#round % 49);
    const { spec } = split('web', { v1: 100 - v2, v2 });
    return this.#until(
      () => this.#api.patch('Split', 'web', { spec }),
      (route) => weightsIn(route).v2 === v2,
    );
  }

  async failover(): Promise<number> {
    const time = await this.#until(await this.#readiness('v2', false), (route) => !('v2' in weightsIn(route)));
    await this.#until(await this.#readiness('v2', true), (route) => 'v2' in weightsIn(route));
    return time;
  }

  async #readiness(version: string, isReady: boolean): Promise<() => Promise<unknown>> {
    const kind = this.#hasPods ? 'Pod' : 'ReplicaSet';
    const [holder] = await this.#api.list(kind, `app=web,serviceVersion=${version}`);
    const status = this.#hasPods
      ? { phase: 'Running', conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False' }] }
      : { replicas: 1, readyReplicas: Number(isReady) };
    return () => this.#api.patch(kind, `${holder?.metadata.name}/status`, { status });
  }

  async #until(write: () => Promise<unknown>, isChanged: (route: Json) => boolean): Promise<number> {
    const seen = new Promise<void>((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error('The route did not change within a minute')), 60_000);
      this.#onRoute = (route) => {
        if (!isChanged(route)) return;
        clearTimeout(timer);
        resolve();
      };
    });
    let written: Promise<unknown> = Promise.resolve();
    const time = await timed(() => {
      written = write();
      return Promise.race([seen, written.then(() => seen)]);
    });
    await written;
    // The status and the Event that follow belong to this change, and must not slow the next one down.
    await sleep(60);
    return time;
  }
}

/** Takes turns among the measures, and gives each one's times. */
export async function inTurns(rounds: number, measures: (() => Promise<number>)[]): Promise<number[][]> {
  const times = measures.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of measures.entries()) times[index]?.push(await measure());
  }
  return times;
}
