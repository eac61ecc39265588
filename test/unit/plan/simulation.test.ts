/** SEED and RUNS play other and more stories than the usual ones. A failure tells its story. */
import { expect, test } from 'vitest';
import { istioRow, ROWS } from '../../contract/rows.ts';
import { Referee } from './referee.ts';
import { Simulation } from './simulation.ts';
import { PLAIN, shop } from './world.ts';

const [first, runs] = [Number(process.env.SEED ?? 1), Number(process.env.RUNS ?? 12)];

test.for(ROWS)(
  '$provider keeps the promises through random events and crashes',
  { timeout: runs * 10_000 },
  async (row) => {
    const seen = { crashes: 0, removals: 0 };
    for (let seed = first; seed < first + runs; seed++) {
      const simulation = new Simulation(row, seed);
      await simulation.play(25).catch((error) => {
        error.message += `\nSEED=${seed}\n${simulation.story.join('\n')}`;
        throw error;
      });
      seen.crashes += simulation.crashes;
      seen.removals += simulation.referee.removals;
    }
    expect(Math.min(seen.crashes, seen.removals)).toBeGreaterThan(0);
  },
);

test('the referee notices a controller that does not wait', async () => {
  const hasty = shop(istioRow, PLAIN, { drainTimeMs: 1000 });
  new Referee(hasty);
  await expect(hasty.settle()).rejects.toThrow('has not settled');

  const untidy = await shop(istioRow, PLAIN, { drainTimeMs: 5000 }).settle();
  new Referee(untidy).isReleasing = true;
  await expect(untidy.release()).rejects.toThrow('is gone before it has drained');
});
