/** Splits as people read them. */
import {
  type Callers,
  carriesSplit,
  type Phase,
  type RouteStatus,
  type Split,
  type VersionStatus,
} from '../../shared/model/split.ts';
import { percentOf, sum } from '../../shared/model/weights.ts';
import { isObserved, versionsOf } from '../split/state.ts';
import { rampFacts } from './ramp.ts';
import { describeMirror, describeRule, describeSticky } from './routing.ts';
import { type Colour, printable, type Style, widthOf, wrap } from './style.ts';
import { table } from './table.ts';

const BAR_CELLS = 20;
const BAR_HEADING = 'TRAFFIC';
const LABEL_WIDTH = 12;
const PHASE_COLOURS: Record<Phase, Colour> = { Ready: 'green', Pending: 'yellow', Degraded: 'yellow', Failed: 'red' };
const CALLERS: Record<Callers, string> = { ingress: 'Ingress', mesh: 'In-cluster' };

/** Cells, and the bar that follows them once it is known how much room is left. */
interface Row {
  cells: string[];
  percent?: number;
  remark?: string;
}

export function phaseOf({ spec, status }: Split): string {
  return spec.suspend ? 'Suspended' : (status?.phase ?? 'Pending');
}

function paintedPhase(split: Split, { paint }: Style): string {
  return paint(split.spec.suspend ? 'yellow' : PHASE_COLOURS[split.status?.phase ?? 'Pending'], phaseOf(split));
}

function routeName(route: RouteStatus, { metadata }: Split): string {
  return `${route.kind}/${route.namespace === metadata.namespace ? '' : `${route.namespace}/`}${route.name}`;
}

function carriers(split: Split): string[] {
  const routes = (split.status?.routes ?? []).filter(carriesSplit);
  const names = routes.map((route) => `${route.provider}: ${routeName(route, split)} (${route.role})`);
  return names.length > 0 ? names.map(printable) : ['no route'];
}

/** Any traffic at all shows, and so does anything short of all of it. */
function bar(percent: number, cells: number, { paint }: Style): string {
  const nearest = Math.round((percent * cells) / 100);
  const filled = Math.min(Math.max(nearest, percent > 0 ? 1 : 0), percent < 100 ? cells - 1 : cells);
  return paint('cyan', '█'.repeat(filled)) + paint('dim', '░'.repeat(cells - filled));
}

function withBars(heading: string[], rows: Row[], style: Style): string[] {
  const left = table([heading, ...rows.map(({ cells }) => cells)].map((cells) => [...cells, '|']));
  const remarks = rows.reduce((widest, { remark }) => Math.max(widest, remark ? remark.length + 2 : 0), 0);
  const room = style.columns - widthOf(left[0] ?? '');
  if (room < BAR_HEADING.length) {
    return table([heading, ...rows.map(({ cells, remark = '' }) => [...cells, style.paint('yellow', remark)])]);
  }
  const cells = Math.min(BAR_CELLS, Math.max(BAR_HEADING.length, room - remarks));
  const body = rows.map(({ cells: row, percent, remark = '' }) => [
    ...row,
    percent === undefined ? '' : bar(percent, cells, style),
    style.paint('yellow', remark),
  ]);
  return table([[...heading, BAR_HEADING], ...body]);
}

interface Columns {
  wide: boolean;
  measured: boolean;
}

function columnsFor(splits: Split[], wide: boolean): Columns {
  return { wide, measured: splits.some(({ status }) => status?.measured) };
}

function measuredCells({ status }: Split, name: string): string[] {
  const { share, errorRate } = status?.measured?.versions.find((version) => version.name === name) ?? {};
  return [share, errorRate].map((percent) => (percent === undefined ? '-' : `${Number(percent.toPrecision(3))}%`));
}

function versionHeading({ wide, measured }: Columns): string[] {
  return [
    'VERSION',
    'READY',
    'WEIGHT',
    ...(measured ? ['MEASURED', 'ERRORS'] : []),
    ...(wide ? ['EFFECTIVE', 'DEPLOYMENTS'] : []),
  ];
}

function versionRow(version: VersionStatus, split: Split, { wide, measured }: Columns): Row {
  const { name, state, ready, replicas, weight, effectiveWeight, deployments = [] } = version;
  const total = sum(versionsOf(split).map((each) => each.weight));
  const [wanted, percent] = [percentOf(weight, total), percentOf(effectiveWeight, total)];
  const remarks = [percent !== wanted && `gets ${percent}%`, state !== 'Ready' && state.toLowerCase()];
  const extra = wide ? [`${percent}%`, deployments.map((each) => each.name).join(',') || '<none>'] : [];
  return {
    cells: [
      name || '""',
      `${ready}/${replicas}`,
      `${wanted}%`,
      ...(measured ? measuredCells(split, name) : []),
      ...extra,
    ].map(printable),
    percent,
    remark: remarks.filter(Boolean).join(', '),
  };
}

/** The phase, the routes that carry the split, and a bar for each version. Measured shares lag a change, so only `get` asks for them. */
export function summaryLines(
  split: Split,
  style: Style,
  columns: Columns = { wide: false, measured: false },
): string[] {
  const title = `${style.paint('bold', split.metadata.name)}  ${paintedPhase(split, style)}`;
  const routes = carriers(split);
  const oneLine = `${title}  ${routes.join(', ')}`;
  const stacked = table(routes.map((route, index) => [index === 0 ? title : '', route]));
  const narrow = [title, ...routes.flatMap((route) => wrap(route, style.columns))];
  const head = [[oneLine], stacked].find((lines) => lines.every((line) => widthOf(line) <= style.columns)) ?? narrow;
  const rows = versionsOf(split).map((version) => versionRow(version, split, columns));
  return [...head, ...(rows.length > 0 ? withBars(versionHeading(columns), rows, style) : [])];
}

/** `Label:      text`, wrapped under itself. */
export function labelled(label: string, text: string, style: Style, colour?: Colour): string[] {
  const head = `${label}:`.padEnd(LABEL_WIDTH - 1);
  const [first, ...rest] = wrap(printable(text), style.columns - head.length - 1, '');
  const indent = ' '.repeat(head.length + 1);
  return [`${colour ? style.paint(colour, head) : head} ${first}`, ...rest.map((line) => indent + line)];
}

function coverageLines(split: Split, style: Style): string[] {
  const routes = split.status?.routes ?? [];
  const covered = (Object.keys(CALLERS) as Callers[]).flatMap((callers) => {
    const names = routes
      .filter((route) => carriesSplit(route) && route.callers.includes(callers))
      .map((route) => routeName(route, split));
    const none = callers === 'mesh' ? 'not split: callers of the Service reach every version' : 'no route';
    return labelled(CALLERS[callers], names.join(', ') || none, style);
  });
  // The findings say why a route bypasses the split, or why a gateway has rejected it.
  const exceptions = routes.flatMap((route) => {
    const { role, pins = [] } = route;
    const name = routeName(route, split);
    if (role === 'bypass') return labelled('Bypass', `${name} reaches every version`, style, 'yellow');
    return pins.length > 0 ? labelled('Pinned', `${name} reaches ${pins.join(', ')} whatever the weights`, style) : [];
  });
  return [...covered, ...exceptions];
}

export function rampLines(split: Split, style: Style, now: number): string[] {
  return rampFacts(split, now).flatMap(([label, text]) => labelled(label, text, style));
}

function lagOf(split: Split): string | undefined {
  return isObserved(split) ? undefined : 'the latest change has not been applied yet. Is the controller running?';
}

/** Everything that `get SERVICE` shows. */
export function detailLines(split: Split, style: Style, now: number, wide = false): string[] {
  const { rules = [], mirror, sticky } = split.spec;
  const lag = lagOf(split);
  return [
    ...summaryLines(split, style, columnsFor([split], wide)),
    '',
    ...rampLines(split, style, now),
    ...rules.flatMap((rule) => labelled('Rule', describeRule(rule), style)),
    ...(mirror ? labelled('Mirror', describeMirror(mirror), style) : []),
    ...(sticky ? labelled('Sticky', describeSticky(sticky), style) : []),
    ...coverageLines(split, style),
    ...labelled('Revision', String(split.status?.revision ?? 0), style),
    ...(lag ? labelled('Waiting', lag, style, 'yellow') : []),
    ...(split.status?.findings ?? []).flatMap(({ severity, message }) =>
      labelled(severity, message, style, severity === 'Failed' ? 'red' : 'yellow'),
    ),
  ];
}

/** One table for many Splits, then a line on each that needs attention. */
export function listLines(splits: Split[], style: Style, { wide = false, namespaces = false } = {}): string[] {
  const heading = [...(namespaces ? ['NAMESPACE'] : []), 'NAME', 'PHASE', ...(wide ? ['ROUTES'] : [])];
  const columns = columnsFor(splits, wide);
  const rows = splits.flatMap((split) => {
    const { namespace = '', name } = split.metadata;
    const routes = (split.status?.routes ?? []).filter(carriesSplit).map((route) => routeName(route, split));
    const lead = [
      ...(namespaces ? [namespace] : []),
      name,
      paintedPhase(split, style),
      ...(wide ? [printable(routes.join(',')) || '<none>'] : []),
    ];
    const versions = versionsOf(split).map((version) => versionRow(version, split, columns));
    const shown: Row[] = versions.length > 0 ? versions : [{ cells: versionHeading(columns).map(() => '-') }];
    return shown.map((row) => ({ ...row, cells: [...lead, ...row.cells] }));
  });
  const notes = splits.flatMap((split) => {
    const { namespace, name } = split.metadata;
    const text = lagOf(split) ?? (split.status?.phase === 'Ready' ? undefined : split.status?.message);
    return text ? wrap(printable(`${namespaces ? `${namespace}/` : ''}${name}: ${text}`), style.columns) : [];
  });
  return [
    ...withBars([...heading, ...versionHeading(columns)], rows, style),
    ...(notes.length > 0 ? ['', ...notes] : []),
  ];
}
