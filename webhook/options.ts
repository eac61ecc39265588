import { Command, Option } from 'commander';
import { InputError } from '../shared/errors.ts';
import { settingOptions, settingsGiven } from '../shared/installation/flags.ts';
import { HEALTH_PORT, SETTINGS_CONFIG_MAP, SYSTEM_NAMESPACE, WEBHOOK_PORT } from '../shared/installation/names.ts';
import { parseSettings, type SettingsText } from '../shared/installation/settings.ts';
import { formatDuration, parseDuration } from '../shared/model/duration.ts';
import { VERSION } from '../shared/version.ts';
import { LOG_LEVELS, type LogLevel } from './telemetry/logger.ts';

/** Times are in milliseconds. */
export interface ServerOptions {
  host?: string;
  port: number;
  healthPort: number;
  kubeconfig?: string;
  serviceAccountDir?: string;
  logLevel: LogLevel;
  shutdownDelay: number;
  leaseDuration?: number;
  tlsCertFile?: string;
  tlsKeyFile?: string;
  certLifetime?: number;
  caLifetime?: number;
  caTrustDelay?: number;
  caOverlap?: number;
  /** Those given as flags, which win over the installed ones. */
  settings: SettingsText;
}

const HOUR_MS = 3_600_000;
const CENTURY_MS = 876_000 * HOUR_MS;

function port(flag: string, description: string, fallback: number): Option {
  return new Option(`${flag} <port>`, description).default(fallback).argParser((text) => {
    if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
    throw new InputError(`${flag}: ${JSON.stringify(text)} is not a port. Give a number from 0 to 65535.`);
  });
}

function duration(flag: string, description: string, leastMs: number, mostMs: number): Option {
  return new Option(`${flag} <duration>`, description).argParser((text) => {
    const milliseconds = parseDuration(text, flag);
    if (milliseconds >= leastMs && milliseconds <= mostMs) return milliseconds;
    throw new InputError(
      `${flag}: ${text} is out of range. Give ${formatDuration(leastMs)} to ${formatDuration(mostMs)}.`,
    );
  });
}

function optionGroups(): Record<string, Option[]> {
  return {
    'Process:': [
      new Option('--host <address>', 'the address of both ports (default: all)'),
      port('--port', 'HTTPS, for the API server', WEBHOOK_PORT),
      port('--health-port', 'plain HTTP: /healthz, /readyz and /metrics', HEALTH_PORT),
      new Option('--kubeconfig <file>', "instead of KUBECONFIG, ~/.kube/config or the pod's ServiceAccount"),
      new Option('--service-account-dir <folder>', "where the pod's token and ca.crt are, if not in the usual place"),
      new Option('--log-level <level>', 'the least that is logged').choices(LOG_LEVELS).default('info'),
      duration('--shutdown-delay', 'how long to go on serving after SIGTERM', 0, HOUR_MS).default(0, '0s'),
      duration('--lease-duration', 'how long the others wait for a silent leader (default: 15s)', 1000, HOUR_MS),
    ],
    [`Settings, in place of those in ConfigMap ${SYSTEM_NAMESPACE}/${SETTINGS_CONFIG_MAP}:`]: settingOptions(),
    'Certificates:': [
      new Option('--tls-cert-file <file>', 'serve this certificate, reloaded on change, instead of issuing one'),
      new Option('--tls-key-file <file>', 'its key'),
      duration('--cert-lifetime', 'of the certificates that it issues (default: 2160h)', 3000, CENTURY_MS),
      duration('--ca-lifetime', 'of the CAs that it issues (default: 87600h)', 3000, CENTURY_MS),
      duration('--ca-trust-delay', 'how long a new CA is trusted before it is used (default: 10s)', 0, HOUR_MS),
      duration('--ca-overlap', 'how long the old CA is trusted beside it (default: 5m)', 0, 24 * HOUR_MS),
    ],
  };
}

/** Throws a `CommanderError` once commander has printed help or a usage error, and an `InputError` for a bad value. */
export function parseOptions(args: string[]): ServerOptions {
  const command = new Command('trafficsplit-webhook')
    .description('The trafficsplit server: the admission webhook and the controller.')
    .version(VERSION)
    .exitOverride();
  for (const [heading, options] of Object.entries(optionGroups())) {
    for (const option of options) command.addOption(option.helpGroup(heading));
  }
  const flags = command.parse(args, { from: 'user' }).opts<Omit<ServerOptions, 'settings'> & SettingsText>();
  const settings = settingsGiven(flags);
  parseSettings(settings);
  if (Boolean(flags.tlsCertFile) !== Boolean(flags.tlsKeyFile)) {
    throw new InputError('--tls-cert-file and --tls-key-file go together. Give both, or neither to have one issued.');
  }
  return { ...flags, settings };
}
