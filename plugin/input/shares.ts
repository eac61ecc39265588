/** Weights as people type them. */
import { InputError, quoted } from '../../shared/errors.ts';
import { isLabelValue } from '../../shared/model/names.ts';
import { FULL, percentOf, totalOf } from '../../shared/model/weights.ts';
import type { Share } from '../operations/weights.ts';

export interface ArenaFlags {
  servingVersions?: string;
  weights?: string;
  versionWeight?: string[];
}

const PERCENTAGE = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d+))?%?$/;

/** Reads the digits themselves, since a float would turn 0.29 into 28.999... hundredths. */
function shareOf(version: string, amount: string): Share {
  if (!isLabelValue(version)) throw new InputError(`${quoted(version)} cannot be a version: it is not a label value`);
  const refusal = (why: string): InputError => new InputError(`the weight of ${version}, ${quoted(amount)}, ${why}`);
  const [match, sign, whole = '', fraction = ''] = PERCENTAGE.exec(amount) ?? [];
  if (match === undefined) throw refusal('is not a number. Give a percentage, such as 20 or 0.5.');
  if (sign === '-') {
    throw refusal(`is negative. Give the share it should have, or move some with OTHER=+5 --from ${version}.`);
  }
  if (/[1-9]/.test(fraction.slice(2))) throw refusal('is too fine. The smallest step is 0.01 percent.');
  const weight = Number(whole) * 100 + Number(fraction.slice(0, 2).padEnd(2, '0'));
  if (weight > FULL) throw refusal('is over 100. Weights are percentages.');
  return { version, weight, relative: sign === '+' };
}

function distinct(shares: Share[]): Share[] {
  const seen = new Set<string>();
  for (const { version } of shares) {
    if (seen.has(version)) throw new InputError(`${version} is given twice. Name each version once.`);
    seen.add(version);
  }
  return shares;
}

function halves(word: string, separator: string): [string, string] {
  const at = word.indexOf(separator);
  if (at < 0) throw new InputError(`${quoted(word)} is not VERSION${separator}PERCENT, such as v2${separator}20`);
  return [word.slice(0, at), word.slice(at + 1)];
}

/** `v1=70`, `v2=0.5%`, `v3=+5`. */
export function parseShares(words: readonly string[]): Share[] {
  return distinct(words.map((word) => shareOf(...halves(word, '='))));
}

/** Scripts written for Arena leave spaces and quotes around values. */
export function unwrapped(text: string): string {
  return /[^\s'"](?:.*[^\s'"])?/s.exec(text)?.[0] ?? '';
}

function listedPairs({ servingVersions, weights }: ArenaFlags): [string, string][] {
  if (servingVersions === undefined && weights === undefined) return [];
  if (servingVersions === undefined || weights === undefined) {
    throw new InputError('--servingVersions and --weights go together: give both');
  }
  const [versions, amounts] = [servingVersions.split(','), weights.split(',')];
  if (versions.length !== amounts.length) {
    throw new InputError(
      `--servingVersions lists ${versions.length} and --weights lists ${amounts.length}. Give one weight for each version.`,
    );
  }
  return versions.map((version, index) => [version, amounts[index] ?? '']);
}

/** Kubeflow Arena's two forms, which always list the whole split. Empty if neither was used. */
export function parseArenaShares(flags: ArenaFlags): Share[] {
  const listed = listedPairs(flags);
  const paired = (flags.versionWeight ?? []).flatMap((text) => text.split(',')).map((word) => halves(word, ':'));
  if (listed.length > 0 && paired.length > 0) throw new InputError('give either -v or --servingVersions, not both');
  const shares = distinct(
    [...listed, ...paired].map(([version, amount]) => ({
      ...shareOf(unwrapped(version), unwrapped(amount)),
      relative: false,
    })),
  );
  if (shares.length > 0 && totalOf(shares) !== FULL) {
    throw new InputError(`the weights total ${percentOf(totalOf(shares), FULL)}, and must total 100`);
  }
  return shares;
}
