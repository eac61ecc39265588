/** The operation that accepts a way round the split, or takes that back. */
import { quoted } from '../../shared/errors.ts';
import { bypassesIn, bypassTitle } from '../../shared/model/bypasses.ts';
import { orNothing } from '../../shared/model/json.ts';
import type { IgnoredBypass } from '../../shared/model/spec.ts';
import { type Operation, StatusRefusal } from './operation.ts';

/** Only a bypass that is there can be ignored, so that a misspelt name silences nothing and is noticed. */
export function ignoreBypass(title: string, isRemoval = false): Operation {
  return {
    command: 'ignore',
    edit({ metadata, spec, status }) {
      const { ignoreBypasses: ignored = [] } = spec;
      const isMeant = (one: IgnoredBypass): boolean =>
        bypassTitle(one, metadata.namespace).toLowerCase() === title.toLowerCase();
      const known: IgnoredBypass[] = isRemoval ? ignored : bypassesIn(status);
      const meant = known.find(isMeant);
      if (!meant) {
        const titles = known.map((one) => bypassTitle(one, metadata.namespace)).join(', ') || 'none';
        throw new StatusRefusal(
          `${metadata.name} has no ${isRemoval ? 'ignored ' : ''}bypass ${quoted(title)}. It has: ${titles}.`,
        );
      }
      if (isRemoval) return { ...spec, ignoreBypasses: orNothing(ignored.filter((one) => !isMeant(one))) };
      const { kind, name, namespace } = meant;
      const entry = { kind, name, namespace: namespace === metadata.namespace ? undefined : namespace };
      return ignored.some(isMeant) ? spec : { ...spec, ignoreBypasses: [...ignored, entry] };
    },
    // It writes no weights, so it holds whatever state the routes are in.
    fault: () => undefined,
  };
}
