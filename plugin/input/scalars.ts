/** What an unquoted YAML value means. The rules are kubectl's, so that a file means here what it will in a cluster. */

export type Plain = string | number | boolean | null;
export type Path = readonly (string | number)[];

const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const OCTAL = /^0[0-7]+$/;
const NUMBER = /^(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i;

export function plainValue(text: string): Plain {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (!/^[-+.\d]/.test(text)) return text;
  const digits = text.replace(/^[-+]|_/g, '');
  if (!NUMBER.test(digits)) return text;
  const size = OCTAL.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  if (!Number.isFinite(size)) return text;
  return text.startsWith('-') ? 0 - size : size;
}

const TEXT_MAPS = new Set<unknown>(['labels', 'annotations', 'matchLabels', 'selector']);
/** Keys that name a version or an object, each with the maps and lists that it does so in. */
const NAMING_KEYS = new Map<unknown, unknown[]>([
  ['version', ['weights', 'rules', 'mirror', 'versions']],
  ['name', ['versions', 'subsets', 'metadata']],
  ['namespace', ['metadata']],
]);

function needsText(path: Path): boolean {
  const [key, parent, grandparent] = [path.at(-1), path.at(-2), path.at(-3)];
  if (typeof key === 'number') return parent === 'values' && path.at(-4) === 'matchExpressions';
  const holder = typeof parent === 'number' ? grandparent : parent;
  return TEXT_MAPS.has(parent) || key === 'subset' || NAMING_KEYS.get(key)?.includes(holder) === true;
}

/** Why `text` needs quotes at this place; undefined if it does not. */
export function quotingFault(text: string, value: Plain, path: Path): string | undefined {
  // In a CRD's schema, these keys describe fields instead of being them.
  if (typeof value === 'string' || value === null || path.includes('openAPIV3Schema')) return undefined;
  const isGarbledVersion = path.at(-1) === 'version' && String(value) !== text;
  if (!isGarbledVersion && !needsText(path)) return undefined;
  const key = path.findLast((step) => typeof step === 'string');
  return `${key}: ${text} is unquoted, so YAML reads it as the ${typeof value} ${value}, not as text. Put it in quotes: "${text}".`;
}
