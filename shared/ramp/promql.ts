/** Building PromQL. Whatever comes from a user or a cluster goes in as a string literal, and only through here. */
import { InputError } from '../errors.ts';
import { escapeRegex } from '../model/rules.ts';

/** PromQL strings take Go's escapes, of which JSON's are a subset. */
export function quoted(text: string): string {
  return JSON.stringify(text);
}

export function anyOf(names: readonly string[]): string {
  // No names must match no series, and an empty pattern would match all that lack the label.
  return names.length === 0 ? '[^\\s\\S]' : names.map(escapeRegex).join('|');
}

function promDuration(milliseconds: number): string {
  const whole = Math.max(1, Math.floor(milliseconds));
  return whole % 1000 === 0 ? `${whole / 1000}s` : `${whole}ms`;
}

/**
 * How much counters grew in the window, summed by `labels`.
 *
 * Evidence needs the requests that there were, and `increase` extrapolates, so it serves only for a series that was reset or
 * has gone. It also misses all that a series counted before its first scrape, and a version's first errors are just that. So
 * a series that was absent when the window began counts in full, but only if its target was being scraped then. After a gap
 * in scraping every series looks new, and totals from long ago would pass for data.
 */
export function growthQuery(selectors: readonly string[], labels: readonly string[], windowMs: number): string {
  const window = promDuration(windowMs);
  const growth = selectors.flatMap((series) => [
    `((${series} - ${series} offset ${window}) >= 0 unless resets(${series}[${window}]) > 0)`,
    `((${series} unless ${series} offset ${window}) and on (job, instance) up offset ${window} == 1)`,
    `increase(${series}[${window}])`,
  ]);
  return `sum by (${labels.join(', ')}) (${growth.join(' or ')})`;
}

export interface TemplateValues {
  namespace: string;
  service: string;
  version: string;
  deployments: string[];
  backends: string[];
  windowMs: number;
}

/** Fills `{{ name }}` and `{{ name | regex }}`. Text is escaped for use between double quotes. */
export function fillTemplate(name: string, template: string, values: TemplateValues): string {
  const { namespace, service, version, deployments, backends, windowMs } = values;
  const texts = new Map(Object.entries({ namespace, service, version }));
  const fillings = new Map([
    ...texts,
    ...[...texts].map(([key, text]) => [`${key}|regex`, escapeRegex(text)] as const),
    ['deployments', `(?:${anyOf(deployments)})`],
    ['backends', `(?:${anyOf(backends)})`],
    ['window', promDuration(windowMs)],
  ]);
  return template.replace(/^\uFEFF/, '').replace(/\{\{([^{}]{0,64})\}\}/g, (placeholder, key: string) => {
    const filling = fillings.get(key.replace(/\s/g, ''));
    if (filling !== undefined) return quoted(filling).slice(1, -1);
    const known = [...texts.keys(), 'deployments', 'backends', 'window'].join(', ');
    throw new InputError(`the query ${name} has the unknown placeholder ${placeholder}; use one of ${known}`);
  });
}
