import { gatewayApi, traefik } from '../differential/apis.ts';
import { playDifferential, TIMEOUT_MS } from '../differential/referee.ts';
import { test } from '../support/cluster.ts';

test.for([
  { kind: 'HTTPRoutes', api: gatewayApi },
  { kind: 'IngressRoutes', api: traefik },
])('Traefik answers for random $kind as it did before opt-in', { timeout: TIMEOUT_MS }, ({ api }, { ns, expect }) =>
  playDifferential({ ns, expect, api }, 5),
);
