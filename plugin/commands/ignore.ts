import type { Register } from '../command.ts';
import { ignoreBypass } from '../operations/bypasses.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

export const registerIgnore: Register = (program, context) => {
  program
    .command('ignore')
    .summary('Accept a way round the split')
    .description(
      'Accept a bypass, such as an Ingress. Its requests still reach every version and "get" still lists it, but the Split can be Ready, and a version drained.',
    )
    .service()
    .argument('<bypass>', 'KIND/NAME, as "get" shows it')
    .option('--remove', 'stop accepting it')
    .changeFlags()
    .examples(
      ['Accept an Ingress', 'ignore web Ingress/admin'],
      ['Take that back', 'ignore web Ingress/admin --remove'],
    )
    .action((service: string, bypass: string, flags: ChangeFlags & { remove?: boolean }) =>
      runOperation(context, service, ignoreBypass(bypass, flags.remove), flags),
    );
};
