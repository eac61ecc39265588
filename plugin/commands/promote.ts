import type { Register } from '../command.ts';
import { promote } from '../operations/weights.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

export const registerPromote: Register = (program, context) => {
  program
    .command('promote')
    .summary('Give one version all the traffic')
    .description('Give one version all the weight. Rules, mirror and stickiness stay as they are.')
    .service()
    .argument('<version>', 'the version that gets everything')
    .option('--force', 'promote it even if it is not ready')
    .scaleFlag()
    .changeFlags()
    .examples(['Finish a rollout', 'promote web v2 --reason "canary passed"'])
    .action((service: string, version: string, flags: ChangeFlags & { force?: boolean }) =>
      runOperation(context, service, promote(version, flags.force), flags),
    );
};
