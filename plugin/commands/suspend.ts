import type { Register } from '../command.ts';
import { suspend } from '../operations/ramp.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

export const registerSuspend: Register = (program, context) => {
  program
    .command('suspend')
    .summary('Leave the routes as they are until resume')
    .description('Leave the routes as they are until resume or rollback: no failover, and hand edits stay.')
    .service()
    .changeFlags()
    .examples(['Edit a route by hand, undisturbed', 'suspend web --reason "debugging the gateway"'])
    .action((service: string, flags: ChangeFlags) => runOperation(context, service, suspend, flags));
};
