import { type Command, Option } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { serviceArgument } from '../input/arguments.ts';
import type { DataFormat } from '../terminal/data.ts';

export function registerDoctor(program: Command, context: Context): void {
  program
    .command('doctor')
    .summary('Find why traffic is not going where it should')
    .description(
      'Check the installation, and one Service or all in the namespace. Each finding has a remedy. What you may ' +
        'not read is skipped. Changes nothing, and exits with 1 if a check fails.',
    )
    .addArgument(serviceArgument('[service]'))
    .addOption(new Option('-o, --output <format>', 'print the checks as data').choices(['json', 'yaml']))
    .addHelpText('after', examples(['Why does v2 get no traffic?', 'doctor web']))
    .action(async (service: string | undefined, { output }: { output?: DataFormat }) => {
      await (await import('../doctor/doctor.ts')).doctor(context, service, output);
    });
}
