import { deployment, httpRoute, service } from '../../support/builders.ts';
import type { Scenario } from '../stage.ts';

export const scenario: Scenario = {
  parts: ['controllers', 'node', 'traefik'],

  async play(stage) {
    const { ns, host } = stage;
    await stage.install();

    stage.say('An ordinary Service, HTTPRoute and Deployment. The label serviceVersion: v1 is the whole set-up.');
    await stage.apply('web.yaml', service('web'), httpRoute('web', host));
    await stage.apply('web-v1.yaml', deployment('web', 'v1', { replicas: 3 }));
    await ns.rolledOut();
    await ns.splitIs('web');
    await ns.dividesAs({ v1: 100 }, { host });

    stage.say('Deploy v2. It takes no traffic until someone gives it some.');
    await stage.apply('web-v2.yaml', deployment('web', 'v2', { replicas: 2 }));
    await stage.kubectl('rollout status deployment/web-v2');
    const before = await stage.countRequests(200);
    if (before.versions.v2) throw new Error('v2 took traffic before it was given any.');

    stage.say('Give it a fifth.');
    await stage.kubectl('trafficsplit set web v2=20');
    // Traefik takes a moment to read the route.
    await ns.dividesAs({ v1: 80, v2: 20 }, { host });
    await stage.countRequests(1000);
  },
};
