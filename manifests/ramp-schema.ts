/** The schema of `spec.ramp`. */
import { CHECK_PATTERN, CHECK_RULES } from '../shared/ramp/check.ts';
import { METRIC_SOURCES, RAMP_LIMITS } from '../shared/ramp/types.ts';
import { described, holds, integer, list, object, type Schema, text, version } from './schema.ts';

const duration = text(32, '^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,4}$');
const period: Schema = { ...duration, ...holds("duration(self) >= duration('1s')", 'must be at least 1s') };

const percent: Schema = {
  type: 'number',
  minimum: 0,
  maximum: 100,
  ...holds('self * 100.0 + 0.000001 - double(int(self * 100.0 + 0.000001)) < 0.000002', 'give at most two decimals'),
};

const check: Schema = {
  ...text(RAMP_LIMITS.checkLength, CHECK_PATTERN),
  'x-kubernetes-validations': CHECK_RULES.map(({ when, unless, must, message }) => ({
    rule: [`!self.matches('${when}')`, ...[unless ?? [], must].flat().map((it) => `self.matches('${it}')`)].join(
      ' || ',
    ),
    message,
  })),
};

export const ramp = described(
  'Shift traffic to one version step by step. It runs once; removing it while it runs aborts it.',
  object(
    {
      id: described('Change it to run the same ramp again.', text(63, '^[A-Za-z0-9][-A-Za-z0-9_.]*$')),
      version: described('The version whose share the steps give.', version),
      from: described('The only version that gives way. By default all others do, in proportion.', version),
      steps: described(
        'A step with pause: true lasts until that is removed.',
        list(object({ percent, duration, pause: { type: 'boolean' } }, ['percent']), RAMP_LIMITS.steps),
        { minItems: 1 },
      ),
      interval: described('How long a step without a duration lasts.', period),
      checks: described('Such as error-rate<1%, p99<500ms or error-rate<2x.', list(check, RAMP_LIMITS.checks)),
      minRequests: described('Fewer requests in the window count as no data.', integer(1, RAMP_LIMITS.minRequests)),
      failureLimit: described('Failed rounds in one step that roll back.', integer(1, RAMP_LIMITS.failureLimit)),
      noDataLimit: described('How long a step may go without data before it is rolled back.', period),
      checkInterval: described('The time between rounds of checks.', period),
      window: described('How far back a check looks, within the step.', period),
      source: described('Whose metrics to read. By default it follows from the routes.', {
        type: 'string',
        enum: METRIC_SOURCES,
      }),
      paused: described('Stay at the present step. Checks go on.', { type: 'boolean' }),
    },
    ['version', 'steps'],
  ),
  holds('!has(self.from) || self.from != self.version', 'from must name another version'),
);
