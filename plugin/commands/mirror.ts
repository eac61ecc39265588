import { InputError } from '../../shared/errors.ts';
import type { Mirror } from '../../shared/model/split.ts';
import type { Register } from '../command.ts';
import { parseShares } from '../input/shares.ts';
import { setMirror } from '../operations/routing.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

function mirrorOf(word: string): Mirror {
  const [share] = parseShares([word]);
  if (!share || share.relative || share.weight === 0 || share.weight % 100 !== 0) {
    throw new InputError(`${word}: a mirror takes a whole percentage from 1 to 100. --off ends it.`);
  }
  return { version: share.version, percent: share.weight / 100 };
}

export const registerMirror: Register = (program, context) => {
  program
    .command('mirror')
    .summary('Copy a share of requests to a version')
    .description(
      'Copy a share of requests to a version and discard its answers. Refused where a provider that carries the split cannot do it.',
    )
    .service()
    .argument('[share]', 'VERSION=PERCENT, a whole number from 1 to 100')
    .option('--off', 'stop mirroring')
    .option('--force', 'accept a version that is not ready; mirroring starts once it is')
    .changeFlags()
    .examples(['Let v3 see a tenth of the requests', 'mirror web v3=10'], ['Stop', 'mirror web --off'])
    .action((service: string, word: string | undefined, flags: ChangeFlags & { off?: true; force?: true }) => {
      if ((flags.off ?? false) === (word !== undefined)) {
        throw new InputError(`give either a share, as in "mirror ${service} v3=10", or --off`);
      }
      return runOperation(
        context,
        service,
        setMirror(word === undefined ? undefined : mirrorOf(word), flags.force),
        flags,
      );
    });
};
