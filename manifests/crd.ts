/** The Split's definition. Its schema and CEL rules refuse a bad Split even while the server is down. */
import type { KubeObject } from '../shared/kube/objects.ts';
import { HTTP_METHODS, LIMITS, PROVIDER_NAMES, SPLITS } from '../shared/model/split.ts';
import { SAME_SITE_VALUES } from '../shared/model/sticky.ts';
import { FULL, TOTALS } from '../shared/model/weights.ts';
import { ramp } from './ramp-schema.ts';
import { described, holds, integer, keyedBy, list, object, open, type Schema, text, version } from './schema.ts';

const TOKEN = "^[A-Za-z0-9!#$%&'*+.^_`|~-]+$";
const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const DNS_NAME = `${DNS_LABEL}(\\.${DNS_LABEL})*`;
const ONE_LINE = '^[^\\x00-\\x1f\\x7f]+$';

const pathPrefix = text(LIMITS.valueLength, "^(/[-A-Za-z0-9._~!$&'()*+,;=:@%]+)*/?$");

const condition: Schema = {
  ...object(
    { name: text(128, TOKEN), value: text(LIMITS.valueLength, ONE_LINE), regex: text(LIMITS.valueLength, ONE_LINE) },
    ['name'],
  ),
  ...holds('has(self.value) != has(self.regex)', 'give either value or regex'),
};

const match: Schema = {
  ...object({
    headers: { ...list(condition, LIMITS.conditionsOfOneKind), minItems: 1 },
    cookies: { ...list(condition, LIMITS.cookies), minItems: 1 },
    query: { ...list(condition, LIMITS.conditionsOfOneKind), minItems: 1 },
    method: { type: 'string', enum: HTTP_METHODS },
    pathPrefix: { ...pathPrefix, minLength: 1 },
  }),
  minProperties: 1,
};

const spec = object({
  // Atomic, not keyed by version: a server-side apply that merged two writers' entries would break the total.
  weights: described(
    'Whole numbers that total 100, 1000 or 10000. A version that is not listed has 0.',
    list(object({ version, weight: integer(0, FULL) }, ['version', 'weight']), LIMITS.versions),
    {
      'x-kubernetes-validations': [
        {
          rule: `self.map(w, w.weight).sum() in [${TOTALS.join(', ')}]`,
          message: 'the weights must total 100, 1000 or 10000',
        },
        { rule: 'self.all(a, self.exists_one(b, a.version == b.version))', message: 'list each version once' },
      ],
    },
  ),
  epoch: described('Change it to put weights in force again after a ramp or a relabel has moved on from them.', {
    type: 'integer',
  }),
  providers: described(
    'The providers that generate routes. Existing routes are adopted for every installed provider.',
    list({ type: 'string', enum: PROVIDER_NAMES }, PROVIDER_NAMES.length),
    { 'x-kubernetes-list-type': 'set' },
  ),
  failover: described("Lend an unready version's share to the others.", { type: 'boolean', default: true }),
  suspend: described('Leave the routes as they are.', { type: 'boolean', default: false }),
  rules: described(
    'Requests that go to one version whatever the weights say. The most specific match wins, then the first.',
    list(object({ name: text(40, `^${DNS_LABEL}$`), version, match }, ['name', 'version', 'match']), LIMITS.rules),
    keyedBy('name'),
  ),
  mirror: described(
    'Copy a share of requests to a version and discard its answers.',
    object({ version, percent: integer(1, 100) }, ['version', 'percent']),
  ),
  sticky: described(
    'Keep each client on its version with a cookie.',
    object(
      {
        cookie: text(64, '^[A-Za-z0-9_.-]+$'),
        ttlSeconds: integer(1, 400 * 86_400),
        secure: { type: 'boolean' },
        sameSite: { type: 'string', enum: SAME_SITE_VALUES },
        domain: text(253, `^${DNS_NAME}$`),
      },
      ['cookie'],
    ),
    holds(
      "!has(self.sameSite) || self.sameSite != 'None' || (has(self.secure) && self.secure)",
      'sameSite None needs secure: true, or browsers drop the cookie',
    ),
  ),
  ramp,
  targets: described(
    'Objects in this namespace that a Lua script rewrites. Each kind must have a script.',
    list(
      object(
        {
          apiVersion: text(317, `^(${DNS_NAME}/)?${DNS_LABEL}$`),
          kind: text(63, '^[A-Za-z][A-Za-z0-9]*$'),
          name: text(253, `^${DNS_NAME}$`),
        },
        ['apiVersion', 'kind', 'name'],
      ),
      LIMITS.targets,
    ),
  ),
  upstream: described(
    "Gloo only: an Upstream of this Service that the versions' Upstreams take their settings from.",
    object({ name: text(253, `^${DNS_NAME}$`), namespace: text(63, `^${DNS_LABEL}$`) }, ['name']),
  ),
  expose: described(
    'Generate an ingress route. Hosts, gateways and entry points must be on the allow-list set at install.',
    object({
      hosts: list(text(253, `^(\\*\\.)?${DNS_NAME}$`), 16),
      gateways: list(text(317, `^(${DNS_LABEL}/)?${DNS_NAME}$`), 16),
      entryPoints: list(text(63, '^[A-Za-z0-9_-]+$'), 16),
      pathPrefix,
      port: integer(1, 65_535),
      rootHost: text(253, `^${DNS_NAME}$`),
    }),
  ),
});

// Only the controller writes the status. It stays open so that a server newer than its CRD loses nothing.
const status = open({
  observedGeneration: { type: 'integer' },
  phase: { type: 'string', enum: ['Pending', 'Ready', 'Degraded', 'Failed'] },
  message: { type: 'string' },
  traffic: { type: 'string' },
  revision: { type: 'integer' },
  conditions: { type: 'array', items: open() },
  versions: described('Each version, with its ready pods, and its weights on the total of spec.weights.', {
    type: 'array',
    items: open({ name: { type: 'string' }, ready: { type: 'integer' }, effectiveWeight: { type: 'number' } }),
  }),
  routes: described('The routes that carry, pin or bypass the split.', { type: 'array', items: open() }),
  findings: described('What is wrong or worth knowing, each with its remedy.', { type: 'array', items: open() }),
  ramp: described('The latest ramp: its phase, its step and the weights that it began from.', open()),
  rampProgress: described("The current step's clock and the last round of checks.", open()),
  measured: described("Each version's share of requests and error rate, as Prometheus has seen them.", open()),
  history: described('The latest changes, oldest first.', { type: 'array', items: open() }),
});

export const splitSchema = described(
  'How the traffic of the Service of the same name divides between its versions.',
  object({ metadata: object({ name: text(63, `^${DNS_LABEL}$`) }), spec, status }, ['spec']),
);

const definition: KubeObject = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${SPLITS.plural}.${SPLITS.group}` },
  spec: {
    group: SPLITS.group,
    scope: 'Namespaced',
    names: { kind: SPLITS.kind, listKind: 'SplitList', plural: SPLITS.plural, singular: 'split' },
    versions: [
      {
        name: SPLITS.version,
        served: true,
        storage: true,
        subresources: { status: {} },
        additionalPrinterColumns: [
          { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
          { name: 'Traffic', type: 'string', jsonPath: '.status.traffic' },
          { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
          { name: 'Message', type: 'string', jsonPath: '.status.message', priority: 1 },
        ],
        schema: { openAPIV3Schema: splitSchema },
      },
    ],
  },
};

/** Plain JSON: no `undefined` members, and no shared parts for a YAML printer to turn into aliases. */
export function splitDefinition(): KubeObject {
  return JSON.parse(JSON.stringify(definition));
}
