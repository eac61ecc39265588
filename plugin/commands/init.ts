import { type Command, Option } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import type { InitOptions } from '../init/init.ts';
import { once, serviceArgument } from '../input/arguments.ts';
import { withChangeFlags } from '../terminal/operation.ts';

export function registerInit(program: Command, context: Context): void {
  const command = program
    .command('init')
    .summary('Opt a running Service in')
    .description(
      "Label the Service's Deployment and its pod template with a version, which restarts the pods, and clear an " +
        'earlier release. The restart and the route changes are shown first. Routes change only after the rollout.',
    )
    .addArgument(serviceArgument())
    .option('--version <name>', 'what to call the version that runs now', once('--version'))
    .option('--deployment <name>', 'the Deployment to label, where several have no version', once('--deployment'))
    .addOption(
      new Option('--from-label <key>', 'label every Deployment of the Service, each with its value of this label')
        .argParser(once('--from-label'))
        .conflicts(['version', 'deployment']),
    )
    .option('--take-over', 'make a route that is pinned to one version carry the split; writes with your own rights');
  withChangeFlags(command)
    .addHelpText(
      'after',
      examples(
        ['See the restart and the route changes to come', 'init web --version v1 --dry-run'],
        ['Opt in', 'init web --version v1'],
        ['Opt in several Deployments that a label tells apart', 'init reviews --from-label version'],
        ['A route names only v1: give v1 100%, and let the split manage that route', 'init web --take-over'],
      ),
    )
    .action(async (service: string, options: InitOptions) => {
      await (await import('../init/init.ts')).init(context, service, options);
    });
}
