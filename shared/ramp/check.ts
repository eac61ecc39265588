/** The language of checks: `error-rate<1%`, `p99<500ms`, `error-rate<2x`, `queue-depth<=100`, `job:smoke`, `web:approval`. */
import { InputError } from '../errors.ts';
import { RAMP_LIMITS } from './types.ts';

export type Operator = '<' | '<=' | '>' | '>=';

export type Metric =
  { kind: 'error-rate' | 'success-rate' } | { kind: 'latency'; quantile: number } | { kind: 'template'; name: string };

export interface Check {
  text: string;
  metric: Metric;
  operator: Operator;
  /** A fraction, seconds or a template's own unit; if `unit` is `x`, a multiple of the other versions' value. */
  limit: number;
  unit: '%' | 'ms' | 's' | 'x' | '';
}

/** A check that asks a Job or an HTTP endpoint, and so can also stand before the first step. */
export interface Gate {
  text: string;
  kind: 'job' | 'web';
  name: string;
  /** For an endpoint that gives a number. */
  comparison?: Check;
}

const NUMBER = '[0-9]{1,12}(?:[.][0-9]{1,9})?';
const PERCENTILE = 'p[1-9][0-9]?(?:[.][0-9]{1,3})?';

/** The CRD holds a Split to the same patterns, so they keep to what RE2 and JavaScript share, without backslashes. */
const METRIC_PATTERN = `^ *([a-z][-a-z0-9_.]{0,62}) *(<=|>=|<|>) *(-?${NUMBER})(%|ms|s|x|) *$`;
const GATE_NAME = '[a-z0-9](?:[-a-z0-9.]{0,50}[a-z0-9])?';
export const GATE_PATTERN = `^ *(?:job:(${GATE_NAME})|web:(${GATE_NAME})( *[<>]=? *-?${NUMBER}%?)?) *$`;
export const CHECK_PATTERN = `${METRIC_PATTERN}|${GATE_PATTERN}`;

/** A check that matches `when` must match `must`, and one that matches `unless` is exempt. */
export const CHECK_RULES: { when: string; unless?: string; must: string; message: string }[] = [
  {
    when: '^ *error-rate *[<>]',
    must: `<=? *(?:(?:[0-9]{1,2}(?:[.][0-9]+)?|100)%|${NUMBER}x) *$`,
    message: 'error-rate takes an upper limit of at most 100%, like error-rate<1%, or a multiple, like error-rate<2x',
  },
  {
    when: '^ *p[0-9.]+ *[<>]',
    must: `^ *${PERCENTILE} *<=? *${NUMBER}(?:ms|s|x) *$`,
    message: 'a percentile from p1 to p99.999 takes an upper limit, like p99<500ms, p95<1.5s or p99<2x',
  },
  {
    when: '^ *(?:error-rate|p[0-9.]+) *<[^=]',
    must: '<.*[1-9]',
    message: 'nothing is below 0, so the check could never pass; use <= or a higher limit',
  },
  {
    when: '[<>]',
    unless: '^ *(?:error-rate|p[0-9.]+) *[<>]',
    must: '[0-9%] *$',
    message: 'only error-rate and percentiles such as p99 are built in; a named query takes a number or a percentage',
  },
];

const UNITS_IN_ONE = { '%': 100, ms: 1000, s: 1, x: 1, '': 1 } as const;

/** Any other limit on `success-rate` is for a named query. */
function metricOf(name: string, operator: string, limit: number, unit: string): Metric {
  if (name === 'error-rate') return { kind: 'error-rate' };
  const isLowerLimit = operator.startsWith('>') && unit === '%' && limit >= 0 && limit <= 1;
  if (name === 'success-rate' && isLowerLimit) return { kind: 'success-rate' };
  if (/^p[0-9.]+$/.test(name)) return { kind: 'latency', quantile: Number(name.slice(1)) / 100 };
  return { kind: 'template', name };
}

function refusal(text: string, why: string): InputError {
  return new InputError(`check ${JSON.stringify(text.slice(0, RAMP_LIMITS.checkLength))}: ${why}.`);
}

export function parseCheck(text: string): Check {
  const refuse = (why: string): InputError => refusal(text, why);
  if (text.length > RAMP_LIMITS.checkLength) throw refuse(`it is longer than ${RAMP_LIMITS.checkLength} characters`);
  const [, name, operator, amount, suffix] = new RegExp(METRIC_PATTERN).exec(text) ?? [];
  if (name === undefined) throw refuse("write it like 'error-rate<1%' or 'p99<500ms', in quotes for the shell");
  const matches = (pattern?: string): boolean => pattern !== undefined && new RegExp(pattern).test(text);
  const broken = CHECK_RULES.find(({ when, unless, must }) => matches(when) && !matches(unless) && !matches(must));
  if (broken) throw refuse(broken.message);

  const unit = suffix as Check['unit'];
  const limit = Number(amount) / UNITS_IN_ONE[unit];
  const metric = metricOf(name, operator as Operator, limit, unit);
  return { text: text.replaceAll(' ', ''), metric, operator: operator as Operator, limit, unit };
}

export function isGate(text: string): boolean {
  return /^ *(?:job|web):/.test(text);
}

export function parseGate(given: string): Gate {
  const [, job, web, limit] = (given.length <= RAMP_LIMITS.checkLength && new RegExp(GATE_PATTERN).exec(given)) || [];
  const name = job ?? web;
  if (name === undefined)
    throw refusal(given, "write it like job:smoke, web:approval or 'web:errors<5', in lower case");
  const text = given.replaceAll(' ', '');
  const comparison = limit === undefined ? undefined : { ...parseCheck(`value${limit.replaceAll(' ', '')}`), text };
  return { text, kind: job === undefined ? 'web' : 'job', name, comparison };
}

/** The check or gate without its spaces. Throws an `InputError` unless it is one. */
export function normalCheck(text: string): string {
  return (isGate(text) ? parseGate(text) : parseCheck(text)).text;
}

export function isWithin(value: number, operator: Operator, limit: number): boolean {
  // 7 errors in 1000 must equal 0.7%, whichever way each was rounded.
  const [left, right] = [Number(value.toPrecision(12)), Number(limit.toPrecision(12))];
  return { '<': left < right, '<=': left <= right, '>': left > right, '>=': left >= right }[operator];
}
