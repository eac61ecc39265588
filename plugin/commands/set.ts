import { InputError } from '../../shared/errors.ts';
import type { Register } from '../command.ts';
import { repeated } from '../input/arguments.ts';
import { type ArenaFlags, parseArenaShares, parseShares, unwrapped } from '../input/shares.ts';
import { setWeights, type Share } from '../operations/weights.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';

interface SetOptions extends ChangeFlags, ArenaFlags {
  from?: string;
  force?: boolean;
  name?: string;
  servingName?: string;
}

const ARENA_NAMES = [
  'traffic-split',
  'trs',
  'traffic-router',
  'traffic-router-split',
  'traffic-shift',
  'traffic-shifting',
];

function serviceIn(argument: string | undefined, { name, servingName }: SetOptions): string {
  const [service, other] = new Set([argument, name, servingName].filter((each) => each !== undefined).map(unwrapped));
  if (!service) throw new InputError('name the Service and the weights, as in: set web v2=20');
  if (other !== undefined) throw new InputError(`two Services are named, ${service} and ${other}. Name one.`);
  return service;
}

function sharesOf(service: string, words: string[], options: SetOptions): Share[] {
  const [plain, arena] = [parseShares(words), parseArenaShares(options)];
  if (plain.length > 0 && arena.length > 0) throw new InputError("give VERSION=PERCENT or Arena's flags, not both");
  if (plain.length + arena.length === 0) throw new InputError(`give at least one weight, as in: set ${service} v2=20`);
  return [...plain, ...arena];
}

export const registerSet: Register = (program, context) => {
  program
    .command('set')
    .aliases(ARENA_NAMES)
    .summary('Give versions their shares of the traffic')
    .description(
      'Give versions their shares of the traffic, and return once the routes are written. Versions that are not named share the rest in proportion; one at 0 stays at 0.',
    )
    .service('[service]')
    .argument('[weights...]', 'VERSION=PERCENT, to two decimals, or VERSION=+PERCENT to add to its share')
    .single('--from <version>', 'only this version gives way')
    .option('--force', 'give more weight even to a version that is not ready')
    .scaleFlag()
    .changeFlags()
    .optionsGroup("Kubeflow Arena's forms:")
    .option('--name <service>', 'the Service')
    .option('-v, --version-weight <pair>', 'VERSION:PERCENT; repeat it for each version', repeated)
    .option('--servingName <service>', 'the Service')
    .single('--servingVersions <list>', 'the versions, with commas between')
    .single('--weights <list>', 'their percentages, in the same order')
    .addHelpText('after', `\nAlso answers to: ${ARENA_NAMES.join(', ')}`)
    .examples(
      ['Send a fifth to v2; the others share the rest', 'set web v2=20'],
      ['Name every share', 'set web v1=70 v2=20 v3=10'],
      ['Move five points from v1 to v3', 'set web v3=+5 --from v1'],
      ['See which objects would change', 'set web v2=50 --dry-run'],
      ['As with Arena', 'traffic-split --name web -v v1:70 -v v2:30'],
    )
    .action((argument: string | undefined, words: string[], flags: SetOptions) => {
      const service = serviceIn(argument, flags);
      return runOperation(context, service, setWeights(sharesOf(service, words, flags), flags), flags);
    });
};
