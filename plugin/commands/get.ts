import { Option } from 'commander';
import { InputError } from '../../shared/errors.ts';
import type { Split } from '../../shared/model/split.ts';
import type { Register } from '../command.ts';
import type { Context } from '../context.ts';
import { listSplits, readSplit, requireNamespace, type Subject } from '../split/read.ts';
import { linesOf, type Query } from '../terminal/listing.ts';

async function read(context: Context, { service, allNamespaces }: Query, subject: Subject): Promise<Split[]> {
  const { client, namespace, signal } = subject;
  if (service !== undefined) return [await readSplit(subject)];
  const splits = await listSplits(client, { namespace: allNamespaces ? undefined : namespace, signal });
  if (splits.length === 0) {
    if (!allNamespaces) await requireNamespace(subject);
    const place = allNamespaces ? 'any namespace' : `the namespace ${namespace}`;
    context.note(`No Splits in ${place}. A Service gets one when a Deployment behind it has the version label.`);
  }
  return splits;
}

async function get(context: Context, query: Query): Promise<void> {
  if (query.service !== undefined && query.allNamespaces) {
    throw new InputError('a Service is named within one namespace: give -n instead of -A');
  }
  if (query.export && (query.output === 'wide' || query.output === 'name')) {
    throw new InputError('--export prints yaml or json');
  }
  const splits = await context.withSplit(query.service ?? '', (subject) => read(context, query, subject));
  if (query.watch) await (await import('../terminal/watching.ts')).watchSplits(context, query);
  else context.print(...(await linesOf(context, splits, query)));
}

export const registerGet: Register = (program, context) => {
  program
    .command('get')
    .summary('Show where traffic goes')
    .description(
      'Show the weights and readiness of each version. For one Service, also show its rules, the routes that carry or bypass the split, and anything that is wrong.',
    )
    .service('[service]')
    .option('-A, --all-namespaces', 'list the Splits of every namespace')
    .output('json and yaml print the Split', ['wide', 'json', 'yaml', 'name'])
    .option('-w, --watch', 'keep showing changes: a live view on a terminal, a line for each in a pipe')
    .addOption(new Option('--export', 'print the Split as it belongs in Git').conflicts('watch'))
    .examples(
      ['Every Split in the namespace', 'get'],
      ['Follow one', 'get web --watch'],
      ['Put the present state in Git', 'get web --export > split.yaml'],
    )
    .action((service: string | undefined, options: Query) => get(context, { ...options, service }));
};
