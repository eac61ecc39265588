import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { examples } from '../help.ts';
import { revisionOption, serviceArgument } from '../input/arguments.ts';
import { undo, type UndoOptions } from '../operations/undo.ts';
import { type ChangeFlags, runOperation, withChangeFlags } from '../terminal/operation.ts';

export function registerUndo(program: Command, context: Context): void {
  const command = program
    .command('undo')
    .summary('Return to the state before the last change')
    .description(
      'Restore the weights, rules, mirror and stickiness that were chosen before the present ones. Failovers are passed over. A second undo undoes the first.',
    )
    .addArgument(serviceArgument())
    .addOption(revisionOption('--to-revision <n>', 'restore this revision of the history instead'))
    .option('--force', 'give more weight even to a version that is not ready');
  withChangeFlags(command)
    .addHelpText(
      'after',
      examples(['Take back the last change', 'undo web'], ['Return to revision 3', 'undo web --to-revision 3']),
    )
    .action((service: string, flags: ChangeFlags & UndoOptions) => runOperation(context, service, undo(flags), flags));
}
