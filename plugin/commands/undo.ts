import type { Register } from '../command.ts';
import { revisionOption } from '../input/arguments.ts';
import { undo, type UndoOptions } from '../operations/undo.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

export const registerUndo: Register = (program, context) => {
  program
    .command('undo')
    .summary('Return to the state before the last change')
    .description(
      'Restore the weights, rules, mirror and stickiness that were chosen before the present ones. Failovers are passed over. A second undo undoes the first.',
    )
    .service()
    .addOption(revisionOption('--to-revision <n>', 'restore this revision of the history instead'))
    .option('--force', 'give more weight even to a version that is not ready')
    .scaleFlag()
    .changeFlags()
    .examples(['Take back the last change', 'undo web'], ['Return to revision 3', 'undo web --to-revision 3'])
    .action((service: string, flags: ChangeFlags & UndoOptions) => runOperation(context, service, undo(flags), flags));
};
