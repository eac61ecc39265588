import { Option } from 'commander';
import { settingOptions } from '../../shared/installation/flags.ts';
import type { Register } from '../command.ts';
import { repeated } from '../input/arguments.ts';
import type { RenderOptions } from '../render/render.ts';

const SETTINGS_WITHOUT_EFFECT = ['--watch-namespaces', '--drain-time', '--prometheus-url'];

export const registerRender: Register = (program, context) => {
  const command = program
    .command('render')
    .summary('Print the routes that manifests would result in, with no cluster')
    .description(
      'Print the backends and routes that these manifests would result in. Every Deployment counts as ready, and ' +
        'the first in the files as the oldest. A provider counts as installed if one of its kinds is in the files, ' +
        'or a Split or --provider names it. Objects without a namespace go in that of -n, else in default.',
    )
    .requiredOption('-f, --filename <path>', 'a file, a directory, or - for standard input; may be repeated', repeated)
    .option('-R, --recursive', 'also read the directories inside a directory')
    .addOption(new Option('-o, --output <format>', 'json is one List').choices(['yaml', 'json']).default('yaml'));
  for (const option of settingOptions()) {
    if (!SETTINGS_WITHOUT_EFFECT.includes(option.long ?? '')) command.addOption(option);
  }
  command
    .examples(
      ['Review what a change in Git does to the routes', 'render -f manifests/ -n shop'],
      ['See the route that would be generated for Istio', 'render -f web.yaml --provider istio'],
    )
    .action(async (options: RenderOptions) => {
      await (await import('../render/render.ts')).render(context, options);
    });
};
