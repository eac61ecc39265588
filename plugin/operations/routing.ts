/** The operations on rules, the mirror and stickiness. */
import { InputError, quoted } from '../../shared/errors.ts';
import { sameJson } from '../../shared/model/json.ts';
import type { Mirror, SplitSpec, Sticky } from '../../shared/model/spec.ts';
import { LIMITS, type Rule, type Split } from '../../shared/model/split.ts';
import { isObserved } from '../split/state.ts';
import type { Operation } from './operation.ts';
import { requireReady, requireVersion } from './versions.ts';

export const LONGEST_COOKIE_NAME = 64;

function ruleIn({ rules }: SplitSpec, name: string): Rule | undefined {
  return rules?.find((rule) => rule.name === name);
}

function withRule(split: Split, rule: Rule, force?: boolean): SplitSpec {
  (force ? requireVersion : requireReady)(split, rule.version, 'take the requests of a rule');
  const { rules = [] } = split.spec;
  const twin = rules.find(({ name, match }) => name !== rule.name && sameJson(match, rule.match));
  if (twin && twin.version !== rule.version) {
    throw new InputError(
      `the rule ${twin.name} already sends these requests to ${twin.version}. Replace it with --name ${twin.name}.`,
    );
  }
  const replaced = ruleIn(split.spec, rule.name);
  if (!replaced && rules.length >= LIMITS.rules) {
    throw new InputError(`${split.metadata.name} has ${LIMITS.rules} rules, which is the limit. Remove one first.`);
  }
  return { ...split.spec, rules: replaced ? rules.with(rules.indexOf(replaced), rule) : [...rules, rule] };
}

/** A rule of the same name is replaced. */
export function addRule(rule: Rule, force?: boolean): Operation {
  return {
    command: 'route',
    edit: (split) => withRule(split, rule, force),
    supersededBy: (spec) => ruleIn(spec, rule.name),
    needsSupport: true,
    awaitsGateways: true,
  };
}

export function removeRule(name: string): Operation {
  return {
    command: 'route',
    edit(split) {
      const { rules = [] } = split.spec;
      const kept = rules.filter((rule) => rule.name !== name);
      // While a change is waiting to be applied, it may be this very removal, which --direct is now to finish.
      if (kept.length === rules.length && isObserved(split)) {
        const names = rules.map((rule) => rule.name).join(', ') || 'none';
        throw new InputError(`${split.metadata.name} has no rule ${quoted(name)}. Its rules: ${names}.`);
      }
      return { ...split.spec, rules: kept.length > 0 ? kept : undefined };
    },
    supersededBy: (spec) => ruleIn(spec, name),
  };
}

/** Undefined ends mirroring. */
export function setMirror(mirror: Mirror | undefined, force?: boolean): Operation {
  return {
    command: 'mirror',
    edit(split) {
      if (mirror) (force ? requireVersion : requireReady)(split, mirror.version, 'take mirrored requests');
      return { ...split.spec, mirror };
    },
    needsSupport: mirror !== undefined,
    awaitsGateways: mirror !== undefined,
  };
}

/** Undefined ends stickiness. A field that is not given stays, since a new cookie name would let every client go. */
export function setSticky(given: Partial<Sticky> | undefined): Operation {
  return {
    command: 'sticky',
    edit({ metadata, spec }) {
      const cookie = `trafficsplit-${metadata.name}`.slice(0, LONGEST_COOKIE_NAME);
      const sticky = given && { cookie, ...spec.sticky, ...given };
      if (sticky?.sameSite === 'None' && !sticky.secure) {
        throw new InputError(
          'browsers drop a cookie with SameSite=None unless it is Secure. Give --secure, or another --same-site.',
        );
      }
      return { ...spec, sticky };
    },
    needsSupport: given !== undefined,
    awaitsGateways: given !== undefined,
  };
}
