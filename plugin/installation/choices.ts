/** Where the values of an installation come from: this command's flags, over what is installed, over the defaults. */
import { DEFAULT_VALUES, settingValues, VALUE_FIELDS, type Values } from '../../manifests/values.ts';
import { InputError } from '../../shared/errors.ts';
import { injectedSecret } from '../../shared/installation/certificates.ts';
import { settingsGiven } from '../../shared/installation/flags.ts';
import { SERVER_NAME, SYSTEM_NAMESPACE } from '../../shared/installation/names.ts';
import {
  checkFormat,
  flagOf,
  parseSettings,
  SETTINGS_ADDRESS,
  type SettingsConfigMap,
  type SettingsText,
} from '../../shared/installation/settings.ts';
import type { KubeApi } from '../../shared/kube/api.ts';
import type { WebhookConfiguration } from '../../shared/kube/objects.ts';
import { DEPLOYMENTS, MUTATING_WEBHOOKS } from '../../shared/kube/resources.ts';
import type { Deployment } from '../../shared/workloads/deployment.ts';

const TEXT_FLAGS = ['image', 'url', 'notifyUrl', 'notifyFormat', 'tlsSecret', 'logLevel'] as const;

export interface ValueFlags extends SettingsText, Partial<Pick<Values, (typeof TEXT_FLAGS)[number] | 'failOpen'>> {
  replicas?: string;
}

export interface Installation {
  settings?: SettingsConfigMap;
  deployment?: Deployment;
  webhook?: WebhookConfiguration;
}

function defined<T extends object>(object: T): Partial<T> {
  return Object.fromEntries(Object.entries(object).filter(([, field]) => field !== undefined)) as Partial<T>;
}

function checkFlags(flags: ValueFlags): void {
  for (const name of TEXT_FLAGS) {
    const { format, required } = VALUE_FIELDS[name];
    const text = flags[name];
    if (format && text !== undefined && (text !== '' || required)) checkFormat(text, format, flagOf(name));
  }
  const { image, url } = flags;
  if (url && !URL.canParse(url)) throw new InputError(`--url: ${url} is not valid. Check its address and port.`);
  if (url && image)
    throw new InputError('--url is for a server outside the cluster, --image for one inside. Give one.');
}

/** Only those that were given. Throws an `InputError` for any that is not valid. */
export function valuesInFlags(flags: ValueFlags): Partial<Values> {
  const settings = settingsGiven(flags);
  parseSettings(settings);
  checkFlags(flags);
  const { image, url, notifyUrl, notifyFormat, tlsSecret, logLevel, failOpen, replicas } = flags;
  if (replicas !== undefined && !/^[1-9]\d?$/.test(replicas)) {
    throw new InputError(`--replicas: ${JSON.stringify(replicas)} is not valid. Give a whole number from 1 to 99.`);
  }
  const others = { image, notifyUrl, notifyFormat, tlsSecret, logLevel, failOpen };
  // Naming an image moves a server that ran outside the cluster into it.
  const derived = { url: image ? '' : url, replicas: replicas === undefined ? undefined : Number(replicas) };
  return defined({ ...settingValues(settings), ...others, ...derived });
}

export async function readInstallation(api: KubeApi): Promise<Installation> {
  const [settings, deployment, webhook] = await Promise.all([
    api.get<SettingsConfigMap>(SETTINGS_ADDRESS),
    api.get<Deployment>({ resource: DEPLOYMENTS, namespace: SYSTEM_NAMESPACE, name: SERVER_NAME }),
    api.get<WebhookConfiguration>({ resource: MUTATING_WEBHOOKS, name: SERVER_NAME }),
  ]);
  return { settings, deployment, webhook };
}

function workloadValues(spec: Deployment['spec']): Partial<Values> {
  const container = spec?.template?.spec?.containers.find(({ name }) => name === 'server');
  const logLevel = container?.args?.find((argument) => argument.startsWith('--log-level='))?.split('=')[1];
  return defined({ image: container?.image, resources: container?.resources, logLevel, replicas: spec?.replicas });
}

function webhookValues(configuration: WebhookConfiguration | undefined): Partial<Values> {
  const url = configuration?.webhooks?.[0]?.clientConfig.url;
  return defined({
    url: url && new URL(url).origin,
    failOpen: configuration?.webhooks?.every(({ failurePolicy }) => failurePolicy !== 'Fail'),
    tlsSecret: configuration && injectedSecret(configuration),
  });
}

/** Read from the objects themselves, so that an upgrade also keeps a `kubectl scale` or `kubectl set image`. */
export function valuesInForce({ settings, deployment, webhook }: Installation): Values {
  return {
    ...DEFAULT_VALUES,
    ...settingValues(settings?.data ?? {}),
    ...workloadValues(deployment?.spec),
    ...webhookValues(webhook),
  };
}
