import { deployment, httpRoute, service } from '../../support/builders.ts';
import type { Scenario } from '../stage.ts';

const ROLLED_BACK = 4;

export const scenario: Scenario = {
  async play(stage) {
    const { ns, host } = stage;
    const ramp = (version: string): string =>
      `trafficsplit ramp web ${version} --steps 20,50,100 --interval 6s --check error-rate<1% --check p99<1s`;
    await stage.install();

    stage.say('v1 serves everything. Prometheus scrapes Traefik, and requests keep coming.');
    await stage.apply('web.yaml', service('web'), httpRoute('web', host), deployment('web', 'v1'));
    await ns.splitIs('web');
    await ns.dividesAs({ v1: 100 }, { host });
    const load = ns.load({ host, rate: 80 });
    try {
      stage.say('v2 passes its readiness probe, but answers one request in four with a 500. v3 is sound.');
      await stage.apply('next.yaml', deployment('web', 'v2', { errorRate: 0.25 }), deployment('web', 'v3'));
      await ns.rolledOut();

      stage.say('Ramp v2. The controller catches it at the first step, and the command exits with 4.');
      await stage.kubectl(ramp('v2'), ROLLED_BACK);
      await ns.dividesAs({ v1: 100 }, { host });

      stage.say('Ramp v3 with the same checks.');
      await stage.kubectl(ramp('v3'));
    } finally {
      await load.stop();
    }
    await stage.countRequests(200);
    await stage.kubectl('trafficsplit history web');
  },
};
