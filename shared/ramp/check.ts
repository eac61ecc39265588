/** The language of checks: `error-rate<1%`, `p99<500ms`, `error-rate<2x`, `queue-depth<=100`. */
import { InputError } from '../errors.ts';
import { RAMP_LIMITS } from './types.ts';

type Operator = '<' | '<=' | '>' | '>=';

export type Metric =
  { kind: 'error-rate' } | { kind: 'latency'; quantile: number } | { kind: 'template'; name: string };

export interface Check {
  text: string;
  metric: Metric;
  operator: Operator;
  /** A fraction, seconds or a template's own unit; if `unit` is `x`, a multiple of the other versions' value. */
  limit: number;
  unit: '%' | 'ms' | 's' | 'x' | '';
}

const NUMBER = '[0-9]{1,12}(?:[.][0-9]{1,9})?';
const PERCENTILE = 'p[1-9][0-9]?(?:[.][0-9]{1,3})?';

/** The CRD holds a Split to the same patterns, so they keep to what RE2 and JavaScript share, without backslashes. */
export const CHECK_PATTERN = `^ *([a-z][-a-z0-9_.]{0,62}) *(<=|>=|<|>) *(-?${NUMBER})(%|ms|s|x|) *$`;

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

function metricNamed(name: string): Metric {
  if (name === 'error-rate') return { kind: 'error-rate' };
  if (/^p[0-9.]+$/.test(name)) return { kind: 'latency', quantile: Number(name.slice(1)) / 100 };
  return { kind: 'template', name };
}

export function parseCheck(text: string): Check {
  const refuse = (why: string): InputError =>
    new InputError(`check ${JSON.stringify(text.slice(0, RAMP_LIMITS.checkLength))}: ${why}.`);
  if (text.length > RAMP_LIMITS.checkLength) throw refuse(`it is longer than ${RAMP_LIMITS.checkLength} characters`);
  const [, name, operator, amount, suffix] = new RegExp(CHECK_PATTERN).exec(text) ?? [];
  if (name === undefined) throw refuse("write it like 'error-rate<1%' or 'p99<500ms', in quotes for the shell");
  const matches = (pattern?: string): boolean => pattern !== undefined && new RegExp(pattern).test(text);
  const broken = CHECK_RULES.find(({ when, unless, must }) => matches(when) && !matches(unless) && !matches(must));
  if (broken) throw refuse(broken.message);

  const unit = suffix as Check['unit'];
  const limit = Number(amount) / UNITS_IN_ONE[unit];
  return { text: text.replaceAll(' ', ''), metric: metricNamed(name), operator: operator as Operator, limit, unit };
}

export function isWithin(value: number, operator: Operator, limit: number): boolean {
  // 7 errors in 1000 must equal 0.7%, whichever way each was rounded.
  const [left, right] = [Number(value.toPrecision(12)), Number(limit.toPrecision(12))];
  return { '<': left < right, '<=': left <= right, '>': left > right, '>=': left >= right }[operator];
}
