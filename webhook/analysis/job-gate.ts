/** Runs the Job of a `job:` check. Each call goes on from what is stored, so a change of leader loses nothing. */
import { InputError } from '../../shared/errors.ts';
import { hasStatus, type KubeApi } from '../../shared/kube/api.ts';
import { pause } from '../../shared/kube/backoff.ts';
import type { CronJob, Job } from '../../shared/kube/objects.ts';
import { CRON_JOBS, JOBS, PODS, SERVICES } from '../../shared/kube/resources.ts';
import { propagationDelayMs, type Settings } from '../../shared/model/settings.ts';
import type { Service } from '../../shared/model/services.ts';
import type { CheckResult } from '../../shared/ramp/types.ts';
import type { Pod } from '../../shared/workloads/workload.ts';
import { addressFor, endOf, jobFrom, jobNameOf, requireGate, resultOfJob } from './job.ts';
import { QueryError } from './metric-source.ts';
import type { GateCall } from './round.ts';

export interface JobGateOptions {
  api: KubeApi;
  settings: Settings;
  signal: AbortSignal;
}

async function plainService({ split }: GateCall, { api, signal }: JobGateOptions): Promise<Service> {
  const { namespace, name } = split.metadata;
  const service = await api.get<Service>({ resource: SERVICES, namespace, name }, { signal });
  if (!service) throw new QueryError(`Service ${name} does not exist`);
  return service;
}

async function create(call: GateCall, options: JobGateOptions): Promise<Job> {
  const { api, settings, signal } = options;
  const { gate, split, isTrial } = call;
  const address = { resource: CRON_JOBS, namespace: split.metadata.namespace, name: gate.name };
  const cronJob = await api.get<CronJob>(address, { signal }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
    throw new InputError(
      `${gate.text}: the server may not run Jobs in ${address.namespace}. Ask the operator to add it to "install --job-namespaces"`,
    );
  });
  requireGate(cronJob, call);
  const job = jobFrom(cronJob, call, await plainService(call, options), settings);
  return api.create(JOBS, job, { signal, dryRun: isTrial });
}

async function start(job: Job, call: GateCall, options: JobGateOptions): Promise<void> {
  const { api, settings, signal } = options;
  const { namespace, name } = job.metadata;
  const address = addressFor(job, await plainService(call, options), call.run.version, settings);
  await api.create(SERVICES, address, { signal }).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
  await pause(propagationDelayMs(settings), signal);
  await api.patch(
    { resource: JOBS, namespace, name },
    { type: 'merge', body: { spec: { suspend: false } } },
    { signal },
  );
}

export async function askJob(call: GateCall, options: JobGateOptions): Promise<CheckResult> {
  const { api, signal } = options;
  const { gate, split, isTrial } = call;
  const [{ namespace }, name] = [split.metadata, jobNameOf(call)];
  const known = split.status?.rampProgress?.checks?.find(({ check }) => check === gate.text);
  if (known && (known.verdict === 'Pass' || known.conclusive)) return known;

  // A refusal is explained when the Job is to be made.
  const stored = await api.get<Job>({ resource: JOBS, namespace, name }, { signal }).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error;
  });
  const job = stored ?? (await create(call, options));
  if (isTrial) return resultOfJob(gate.text, job);
  if (job.spec?.suspend) await start(job, call, options);
  if (!endOf(job)) return resultOfJob(gate.text, job);

  await api.delete({ resource: SERVICES, namespace, name }, { signal });
  const labelSelector = `batch.kubernetes.io/controller-uid=${job.metadata.uid}`;
  return resultOfJob(gate.text, job, (await api.list<Pod>(PODS, { namespace, labelSelector, signal })).items);
}
