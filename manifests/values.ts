/** The choices that an installation offers: the chart's values, and behind `install`'s flags the same ones. */
import {
  DEFAULT_SETTINGS_TEXT,
  type Format,
  type ListSetting,
  SETTING_FIELDS,
  type SettingName,
  splitList,
} from '../shared/installation/settings.ts';
import { VERSION } from '../shared/version.ts';

export type SettingValues = { [Name in SettingName]: Name extends ListSetting ? string[] : string };

export interface Values extends SettingValues {
  image: string;
  url: string;
  replicas: number;
  failOpen: boolean;
  tlsSecret: string;
  notifyUrl: string;
  notifyFormat: string;
  logLevel: string;
  resources: object;
  imagePullSecrets: object[];
  nodeSelector: object;
  tolerations: object[];
  priorityClassName: string;
}

/** No image is published. This is the name that the documented `docker build` gives. */
export const PLACEHOLDER_IMAGE = `trafficsplit:${VERSION}`;

export const DEFAULT_VALUES: Values = {
  image: PLACEHOLDER_IMAGE,
  url: '',
  replicas: 2,
  failOpen: false,
  ...(settingValues(DEFAULT_SETTINGS_TEXT) as SettingValues),
  notifyUrl: '',
  notifyFormat: 'json',
  tlsSecret: '',
  logLevel: 'info',
  resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
  imagePullSecrets: [],
  nodeSelector: {},
  tolerations: [],
  priorityClassName: '',
};

export interface ValueField {
  description: string;
  /** Of a text, or of each element of a list. */
  format?: Format;
  /** Whether it may not be empty. */
  required?: boolean;
}

const objectName = { pattern: /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/, expected: "an object's name, in lower case" };

export const VALUE_FIELDS: Record<keyof Values, ValueField> = {
  image: {
    description: "the server's image; none is published, so build and push your own",
    format: { pattern: /^[a-zA-Z0-9[][\w./:@[\]-]*$/, expected: 'an image, such as registry.example/trafficsplit:1' },
    required: true,
  },
  url: {
    description: 'where the API server reaches a server that you run outside the cluster; no Deployment is installed',
    format: {
      pattern: /^https:\/\/([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?\/?$/,
      expected: 'https://HOST:PORT, with no path',
    },
  },
  replicas: { description: 'how many pods serve admission; one of them leads' },
  failOpen: { description: 'while the server is down, admit even the writes that would misroute traffic' },
  ...SETTING_FIELDS,
  notifyUrl: {
    description: "a webhook that is told of each ramp's start, steps and end; kept in a Secret",
    format: { pattern: /^https?:\/\/[^\s/]\S*$/, expected: 'an http:// or https:// URL', confidential: true },
  },
  notifyFormat: {
    description: 'the form of those messages: json or slack',
    format: { pattern: /^(json|slack)$/, expected: 'json or slack' },
    required: true,
  },
  tlsSecret: {
    description: 'serve the certificate in this Secret, kept by the cert-manager Certificate of the same name',
    format: objectName,
  },
  logLevel: {
    description: "the server's log level: debug, info, warn or error",
    format: { pattern: /^(debug|info|warn|error)$/, expected: 'debug, info, warn or error' },
    required: true,
  },
  resources: { description: "the container's requests and limits" },
  imagePullSecrets: { description: 'as in a pod' },
  nodeSelector: { description: 'as in a pod' },
  tolerations: { description: 'as in a pod' },
  priorityClassName: { description: 'as in a pod', format: objectName },
};

/** The settings among `text`, with their lists split. */
export function settingValues(text: Partial<Record<string, string>>): Partial<SettingValues> {
  const entries = Object.entries(SETTING_FIELDS).flatMap(([name, field]) => {
    const given = text[name];
    if (given === undefined) return [];
    return [[name, field.list ? splitList(given) : given.trim() || DEFAULT_SETTINGS_TEXT[name as SettingName]]];
  });
  return Object.fromEntries(entries) as Partial<SettingValues>;
}
