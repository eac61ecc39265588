/** The server's pods, and the Service and disruption budget around them. */
import { HEALTH_PORT, SERVER_NAME, WEBHOOK_PORT } from '../shared/installation/names.ts';
import { DEPLOYMENTS, POD_DISRUPTION_BUDGETS, SERVICES } from '../shared/kube/resources.ts';
import { head, INSTALLED_LABELS } from './metadata.ts';
import { interpolated, not, optional, value, when } from './template.ts';

const TLS_DIRECTORY = '/etc/trafficsplit/tls';
/** The Dockerfile's user. */
const USER_ID = 65532;
const selector = { matchLabels: INSTALLED_LABELS };
const mountsCertificate = value('tlsSecret');

const container = {
  name: 'server',
  image: value('image'),
  imagePullPolicy: 'IfNotPresent',
  args: [
    `--port=${WEBHOOK_PORT}`,
    `--health-port=${HEALTH_PORT}`,
    // The API server goes on calling a terminating pod until the Service's endpoints have caught up.
    '--shutdown-delay=5s',
    interpolated('--log-level=$1', value('logLevel')),
    when(mountsCertificate, `--tls-cert-file=${TLS_DIRECTORY}/tls.crt`),
    when(mountsCertificate, `--tls-key-file=${TLS_DIRECTORY}/tls.key`),
  ],
  ports: [
    { name: 'webhook', containerPort: WEBHOOK_PORT, protocol: 'TCP' },
    { name: 'metrics', containerPort: HEALTH_PORT, protocol: 'TCP' },
  ],
  readinessProbe: { httpGet: { path: '/readyz', port: 'metrics' }, periodSeconds: 2, timeoutSeconds: 2 },
  livenessProbe: { httpGet: { path: '/healthz', port: 'metrics' }, timeoutSeconds: 5, failureThreshold: 6 },
  resources: value('resources'),
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  volumeMounts: when(mountsCertificate, [{ name: 'tls', mountPath: TLS_DIRECTORY, readOnly: true }]),
};

const pod = {
  metadata: {
    labels: INSTALLED_LABELS,
    annotations: { 'prometheus.io/scrape': 'true', 'prometheus.io/port': String(HEALTH_PORT) },
  },
  spec: {
    serviceAccountName: SERVER_NAME,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER_ID,
      runAsGroup: USER_ID,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [container],
    volumes: when(mountsCertificate, [{ name: 'tls', secret: { secretName: value('tlsSecret') } }]),
    // A preference, so that both replicas also run on a cluster of one node.
    topologySpreadConstraints: ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
      topologyKey,
      maxSkew: 1,
      whenUnsatisfiable: 'ScheduleAnyway',
      labelSelector: selector,
    })),
    imagePullSecrets: optional('imagePullSecrets'),
    nodeSelector: optional('nodeSelector'),
    tolerations: optional('tolerations'),
    priorityClassName: optional('priorityClassName'),
  },
};

export const workload = [
  {
    ...head(SERVICES, SERVER_NAME),
    spec: {
      selector: INSTALLED_LABELS,
      ports: [
        { name: 'webhook', port: 443, targetPort: 'webhook', protocol: 'TCP' },
        { name: 'metrics', port: HEALTH_PORT, targetPort: 'metrics', protocol: 'TCP' },
      ],
    },
  },
  when(not(value('url')), {
    ...head(DEPLOYMENTS, SERVER_NAME),
    spec: {
      replicas: value('replicas'),
      selector,
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      template: pod,
    },
  }),
  {
    ...head(POD_DISRUPTION_BUDGETS, SERVER_NAME),
    spec: { maxUnavailable: 1, selector, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
  },
];
