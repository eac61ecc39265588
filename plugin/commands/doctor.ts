import type { Register } from '../command.ts';
import type { DataFormat } from '../terminal/data.ts';

export const registerDoctor: Register = (program, context) => {
  program
    .command('doctor')
    .summary('Find why traffic is not going where it should')
    .description(
      'Check the installation, and one Service or all in the namespace. Each finding has a remedy. What you may ' +
        'not read is skipped. Changes nothing, and exits with 1 if a check fails.',
    )
    .service('[service]')
    .output('print the checks as data')
    .examples(['Why does v2 get no traffic?', 'doctor web'])
    .action(async (service: string | undefined, { output }: { output?: DataFormat }) => {
      await (await import('../doctor/doctor.ts')).doctor(context, service, output);
    });
};
