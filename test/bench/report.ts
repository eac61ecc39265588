/** Figures, each beside its baseline from the same run. */

export interface Line {
  what: string;
  ours: number;
  unit: string;
  /** Without one, the target is a bound on the figure itself. */
  baseline?: { what: string; value: number };
  target?: { atMost: number } | { atLeast: number };
}

export function quantile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? NaN;
}

export const median = (values: number[]): number => quantile(values, 0.5);

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export function progress(text: string): void {
  console.error(`  ... ${text}`);
}

function figure(value: number): string {
  return String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

export class Report {
  met = 0;
  missed = 0;

  add({ what, ours, unit, baseline, target }: Line): void {
    const judged = baseline ? ours / baseline.value : ours;
    const parts = [`${figure(ours)} ${unit}`];
    if (baseline) parts.push(`${baseline.what}: ${figure(baseline.value)} ${unit}`, `ratio ${judged.toFixed(2)}`);
    let verdict = '    ';
    if (target) {
      const isMet = 'atMost' in target ? judged <= target.atMost : judged >= target.atLeast;
      parts.push('atMost' in target ? `target at most ${target.atMost}` : `target at least ${target.atLeast}`);
      this[isMet ? 'met' : 'missed']++;
      verdict = isMet ? 'met ' : 'MISS';
    }
    console.log(`${verdict}  ${what}: ${parts.join('; ')}`);
  }
}
