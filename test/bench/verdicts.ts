/** How often a ramp's verdict is wrong, by evidence and by the plain threshold, on the same seeds. */
import type { RampRun } from '../../shared/ramp/types.ts';
import { type Ending, playRamp, type Traffic } from './ramp-model.ts';
import type { Line, Report } from './report.ts';

const RATES = [2, 10, 100];
const RAMPS = 1000;

interface Scenario extends Omit<Traffic, 'rate'>, Pick<Line, 'what' | 'target'> {
  check?: string;
  counts(ending: Ending): boolean;
}

const isRolledBack = ({ run }: { run: RampRun }): boolean => run.phase === 'RolledBack';
const equal = { check: 'error-rate<2x', errors: 0.005, othersErrors: 0.005 };

const SCENARIOS: Scenario[] = [
  { what: 'At half the limit: rolled back', errors: 0.005, counts: isRolledBack, target: { atMost: 1 } },
  { what: 'Equal to the others, under <2x: rolled back', ...equal, counts: isRolledBack, target: { atMost: 5 } },
  { what: 'At half the limit, in bursts of five: rolled back', errors: 0.005, burst: 5, counts: isRolledBack },
  { what: 'At twice the limit: rolled back', errors: 0.02, counts: isRolledBack },
  {
    what: 'At five times the limit: out by the 25% step',
    errors: 0.05,
    counts: (ending) => isRolledBack(ending) && ending.run.step <= 2,
    target: { atLeast: 99 },
  },
  {
    what: 'Failing outright: out within two rounds',
    errors: 1,
    counts: (ending) => isRolledBack(ending) && ending.rounds <= 2,
    target: { atLeast: 100 },
  },
];

async function percentOf(scenario: Scenario, rate: number, confidence: number | undefined): Promise<number> {
  const { check = 'error-rate<1%' } = scenario;
  let count = 0;
  for (let seed = 0; seed < RAMPS; seed++) {
    count += Number(scenario.counts(await playRamp({ checks: [check], confidence }, { ...scenario, rate }, seed)));
  }
  return (100 * count) / RAMPS;
}

export async function verdicts(report: Report): Promise<void> {
  for (const scenario of SCENARIOS) {
    for (const rate of RATES) {
      const [ours, plain] = [await percentOf(scenario, rate, undefined), await percentOf(scenario, rate, 0)];
      const unit = `% of ${RAMPS} ramps (plain threshold: ${plain} %)`;
      report.add({ what: `${scenario.what}, at ${rate} requests a second`, ours, unit, target: scenario.target });
    }
  }
}
