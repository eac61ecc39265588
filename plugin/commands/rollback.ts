import type { Register } from '../command.ts';
import { singleOption } from '../input/arguments.ts';
import { rollback } from '../operations/weights.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

export const registerRollback: Register = (program, context) => {
  program
    .command('rollback')
    .summary('Send everything to one version, now')
    .description(
      'Send everything to one version, and clear rules, mirror, stickiness, any ramp and a suspension. If no controller answers within a second, write the routes from here.',
    )
    .service()
    .addOption(singleOption('--to <version>', 'the version that gets everything').makeOptionMandatory())
    .option('--force', 'choose it even if it is not ready')
    .scaleFlag()
    .changeFlags()
    .examples(['Stop an incident', 'rollback web --to v1 --reason "checkout errors"'])
    .action((service: string, flags: ChangeFlags & { to: string; force?: boolean }) =>
      runOperation(context, service, rollback(flags.to, flags.force), flags),
    );
};
