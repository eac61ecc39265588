/** Weights as whole numbers, which every API version takes and reads alike. */
import type { Backend } from './shapes.ts';

const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, '': 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const BINARY_SUFFIXES = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const QUANTITY = /^\+?(\d+\.?\d*|\.\d+)(?:[eE]([-+]?\d+)|([KMGTPE]i)|([numkMGTPE]?))$/;

/** A Kubernetes quantity. What is none, or is negative, carries no traffic. */
function valueOfQuantity(weight: Backend['weight']): number {
  const [, digits, exponent, binary, suffix = ''] = QUANTITY.exec(String(weight)) ?? [];
  const value = binary
    ? Number(digits) * 1024 ** (BINARY_SUFFIXES.indexOf(binary) + 1)
    : Number(`${digits}e${exponent ?? DECIMAL_EXPONENTS[suffix]}`);
  return Number.isFinite(value) ? value : 0;
}

/** The same ratios. If any weight has a fraction, all are counted in thousandths, the finest that SMI knows. */
export function withWholeWeights(backends: Backend[]): Backend[] {
  const values = backends.map(({ weight }) => valueOfQuantity(weight));
  const unit = values.every(Number.isInteger) ? 1 : 1000;
  return backends.map((backend, index) => {
    const value = values[index] ?? 0;
    return { ...backend, weight: value > 0 ? Math.max(1, Math.round(value * unit)) : 0 };
  });
}
