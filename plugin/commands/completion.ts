import type { Register } from '../command.ts';

const SCRIPT = ['#!/bin/sh', 'exec kubectl-trafficsplit __complete "$@"'];

export const registerCompletion: Register = (program, context) => {
  program
    .command('completion')
    .summary('Print the script that completes commands, Services and versions')
    .description(
      "Print the script through which kubectl's own shell completion asks this plugin. Save it on your PATH as the executable kubectl_complete-trafficsplit. An installation by npm has it already.",
    )
    .examples(['Turn completion on', 'completion | install /dev/stdin ~/.local/bin/kubectl_complete-trafficsplit'])
    .action(() => context.print(...SCRIPT));
};
