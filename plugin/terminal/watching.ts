import { messageOf } from '../../shared/errors.ts';
import { hasStatus } from '../../shared/kube/api.ts';
import { LONGEST_TIMER_MS } from '../../shared/kube/backoff.ts';
import { Informer } from '../../shared/kube/informer.ts';
import { type Split, SPLITS } from '../../shared/model/split.ts';
import { compareText } from '../../shared/model/weights.ts';
import type { Context } from '../context.ts';
import { viewOf } from '../view/split.ts';
import { linesOf, type Query, tableLines } from './listing.ts';
import { canRedraw, LiveRegion } from './live.ts';
import { factLines } from './split.ts';
import { printable } from './style.ts';

const REDRAW_MS = 50;

function keyOf({ metadata }: Split): string {
  return `${metadata.namespace}/${metadata.name}`;
}

/** Ends at Ctrl-C, at --timeout, or when nobody reads any more. */
export async function watchSplits(context: Context, query: Query): Promise<void> {
  const { host, flags } = context;
  const ended = new AbortController();
  const isTable = query.output === undefined || query.output === 'wide';
  const region = isTable && canRedraw(host.stdout, host.env) ? new LiveRegion(host.stdout) : undefined;
  const logged = new Map<string, string>();
  let printing = Promise.resolve();
  let redraw: NodeJS.Timeout | undefined;
  let failure: unknown;
  let trouble: string | undefined;

  const draw = (): void => {
    redraw = undefined;
    const splits = [...informer.values()].sort((a, b) => compareText(keyOf(a), keyOf(b)));
    const lines = splits.length > 0 ? tableLines(context, splits, query) : ['No Splits.'];
    region?.draw([
      ...lines,
      ...(trouble ? factLines({ label: 'Stale', text: trouble, severity: 'Failed' }, context.style) : []),
    ]);
  };
  const log = (split: Split, isGone: boolean): void => {
    const state = isGone ? 'deleted' : printable(viewOf(split, host.now()).headline);
    if (logged.get(keyOf(split)) === state) return;
    logged.set(keyOf(split), state);
    const time = new Date(host.now()).toISOString().replace(/\.\d+Z$/, 'Z');
    context.print(`${time}  ${query.allNamespaces ? keyOf(split) : split.metadata.name}  ${state}`);
  };
  const stream = async (split: Split): Promise<void> => {
    const lines = await linesOf(context, [split], { ...query, service: split.metadata.name });
    context.print(...(query.output === 'yaml' ? ['---'] : []), ...lines);
  };
  const client = await context.client();
  const informer = new Informer<Split>(
    {
      watch: client.watch.bind(client),
      // A list that succeeds is the only sign that an outage is over when nothing has changed during it.
      async *pages(resource, options) {
        yield* client.pages(resource, options);
        trouble = undefined;
        if (region) redraw ??= setTimeout(draw, 0);
      },
    },
    {
      resource: SPLITS,
      namespace: query.allNamespaces ? undefined : await context.namespace(),
      fieldSelector: query.service === undefined ? undefined : `metadata.name=${query.service}`,
      onChange(before, after) {
        const split = after ?? before;
        trouble = undefined;
        if (region) redraw ??= setTimeout(draw, REDRAW_MS);
        else if (split && isTable) log(split, !after);
        else if (split) printing = printing.then(() => stream(split));
      },
      onError(error) {
        if (hasStatus(error, 401, 403, 404)) {
          failure = error;
          ended.abort();
        } else if (!region && !trouble) {
          context.note(`Lost the watch, and trying again: ${messageOf(error)}`);
        }
        trouble = messageOf(error);
        if (region) redraw ??= setTimeout(draw, REDRAW_MS);
      },
    },
  );
  const end = (): void => ended.abort();
  for (const signal of [host.interrupted(), host.outputClosed]) signal.addEventListener('abort', end);
  const limit = flags.timeoutMs ? setTimeout(end, Math.min(flags.timeoutMs, LONGEST_TIMER_MS)) : undefined;
  await informer.run(ended.signal);
  clearTimeout(limit);
  clearTimeout(redraw);
  await printing;
  if (failure) throw failure;
}
