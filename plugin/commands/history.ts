import { SERVER_NAME, SYSTEM_NAMESPACE } from '../../shared/installation/names.ts';
import type { HistoryEntry } from '../../shared/model/split.ts';
import { formatWeights } from '../../shared/model/weights.ts';
import type { Register } from '../command.ts';
import { readSplit } from '../split/read.ts';
import { isInHistory } from '../split/state.ts';
import { type DataFormat, formatData } from '../terminal/data.ts';
import { printable, type Style, widthOf, wrap } from '../terminal/style.ts';
import { table } from '../terminal/table.ts';

const SERVER_USER = `system:serviceaccount:${SYSTEM_NAMESPACE}:${SERVER_NAME}`;
const HEADING = ['REVISION', 'TIME', 'WHO', 'CHANGE', 'BEFORE', 'AFTER', 'REASON'];

function whoMade({ type, user, selfReported }: HistoryEntry): string {
  const who = user === SERVER_USER ? 'controller' : (user ?? (type === 'change' ? 'unknown' : 'controller'));
  return selfReported ? `${who} (self-reported)` : who;
}

function rowOf(entry: HistoryEntry): string[] {
  const { revision, time, type, command, before, after, reason, summary } = entry;
  const [from, to] = [formatWeights(before), formatWeights(after)];
  // The summary adds something where the two weight columns do not tell the story.
  const detail = type !== 'change' || from === to ? summary : undefined;
  const why = reason && detail ? `${reason} (${detail})` : (reason ?? detail ?? '');
  const when = time.replace(/\.\d+Z$/, 'Z');
  return [String(revision), when, whoMade(entry), command ?? type, from || '-', to || '-', why].map(printable);
}

/** A table, or a paragraph an entry on a terminal that is too narrow for it. */
function historyLines(history: HistoryEntry[], { columns, paint }: Style): string[] {
  const rows = history.map(rowOf);
  const lines = table([HEADING, ...rows]);
  if (lines.every((line) => widthOf(line) <= columns)) return lines;
  const indented = (text: string): string[] => wrap(text, columns - 4, '').map((line) => `    ${line}`);
  return rows.flatMap(([revision = '', time, who, change, before, after = '', reason]) => [
    ...wrap(`${revision.padEnd(3)} ${time}  ${change} by ${who}`, columns, '    ').map((line) => paint('bold', line)),
    ...indented(before === after || before === '-' ? after : `${before} → ${after}`),
    ...(reason ? indented(reason) : []),
  ]);
}

export const registerHistory: Register = (program, context) => {
  program
    .command('history')
    .summary('Show who changed what, and why')
    .description('List the latest changes and failovers, oldest first, with who made each and why.')
    .service()
    .output('print the entries in full')
    .examples(['See what happened', 'history web'], ['For a script', 'history web -o json'])
    .action(async (service: string, { output }: { output?: DataFormat }) => {
      const split = await context.withSplit(service, readSplit);
      const history = split.status?.history ?? [];
      if (output) context.print(await formatData(history, output));
      else if (history.length > 0) context.print(...historyLines(history, context.style));
      else context.note(`${service} has no history yet.`);
      if (!isInHistory(split)) context.warn('the latest change is not listed yet: no controller has seen it');
    });
};
