/** The command line that finishes a change which no controller has answered. */
import { PROGRAM_NAME } from '../../shared/installation/names.ts';
import type { Context } from '../context.ts';

const SPENT_FLAGS = ['--if-revision', '--timeout'];

function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function scopeOf({ flags: { namespace, context, kubeconfig, as, asGroups } }: Context): string[] {
  const flags = { '-n': namespace, '--context': context, '--kubeconfig': kubeconfig, '--as': as };
  const pairs = [...Object.entries(flags), ...asGroups.map((group) => ['--as-group', group])];
  return pairs.flatMap(([flag = '', value]) => (value ? [flag, value] : []));
}

/** `words` replace what was typed, all but the flags that choose the cluster. */
export function directForm(context: Context, words?: string[]): string {
  const { args } = context;
  const typed = args
    .filter((arg) => arg !== '--direct')
    .filter(
      (arg, index, all) =>
        !SPENT_FLAGS.some((flag) => arg === flag || arg.startsWith(`${flag}=`) || all[index - 1] === flag),
    );
  return [PROGRAM_NAME, ...(words ? [...words, ...scopeOf(context)] : typed).map(shellWord), '--direct'].join(' ');
}
