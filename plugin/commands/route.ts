import { InputError, quoted } from '../../shared/errors.ts';
import { fingerprint } from '../../shared/model/json.ts';
import type { Rule } from '../../shared/model/split.ts';
import type { Register } from '../command.ts';
import type { Context } from '../context.ts';
import { repeated, singleOption } from '../input/arguments.ts';
import { type MatchFlags, parseMatch } from '../input/match.ts';
import { addRule, removeRule } from '../operations/routing.ts';
import { readSplit } from '../split/read.ts';
import { versionIn } from '../split/state.ts';
import { type DataFormat, formatData } from '../terminal/data.ts';
import { type ChangeFlags, runOperation } from '../terminal/operation.ts';
import { printable } from '../terminal/style.ts';
import { table } from '../terminal/table.ts';
import { describeMatch } from '../view/routing.ts';

interface RouteOptions extends ChangeFlags, MatchFlags {
  name?: string;
  remove?: string;
  force?: boolean;
}

const RULE_NAME = /^[a-z0-9](?:[-a-z0-9]{0,38}[a-z0-9])?$/;

async function ruleOf(version: string, options: RouteOptions): Promise<Rule> {
  const match = parseMatch(options);
  if (!match) throw new InputError('a rule needs a condition: --header, --cookie, --query, --method or --path-prefix');
  const { name = `rule-${fingerprint(match, 6)}` } = options;
  if (!RULE_NAME.test(name)) {
    throw new InputError(`--name ${quoted(name)}: give up to 40 lower-case letters, digits and inner dashes`);
  }
  const rule = { name, version, match };
  const { ruleFault } = await import('../../shared/model/rules.ts');
  const fault = ruleFault(rule);
  if (fault) throw new InputError(`the rule ${name} cannot be used: ${fault}`);
  return rule;
}

async function list(context: Context, service: string, format?: DataFormat): Promise<void> {
  const split = await context.withSplit(service, readSplit);
  const { inMatchOrder } = await import('../../shared/model/rules.ts');
  const rules = inMatchOrder(split.spec.rules ?? []);
  if (format) return context.print(await formatData(rules, format));
  if (rules.length === 0) return context.note(`${service} has no rules: every request follows the weights.`);
  const rows = rules.map(({ name, version, match }) => [
    name,
    versionIn(split, version)?.state === 'Ready' ? version : `${version} (not ready: left out)`,
    printable(describeMatch(match)),
  ]);
  context.print(...table([['NAME', 'VERSION', 'MATCH'], ...rows]));
}

async function route(
  context: Context,
  service: string,
  version: string | undefined,
  options: RouteOptions,
): Promise<void> {
  if (options.remove !== undefined) {
    if (version !== undefined) throw new InputError(`--remove takes no version: route ${service} --remove NAME`);
    await runOperation(context, service, removeRule(options.remove), options);
  } else if (version !== undefined) {
    await runOperation(context, service, addRule(await ruleOf(version, options), options.force), options);
  } else if (options.name !== undefined || parseMatch(options)) {
    throw new InputError(`name the version that the rule leads to, as in: route ${service} v2 --header x-qa=1`);
  } else {
    await list(context, service, options.output);
  }
}

export const registerRoute: Register = (program, context) => {
  const ruleFlags = ['name', 'header', 'cookie', 'query', 'method', 'pathPrefix'];
  program
    .command('route')
    .summary('Send matching requests to one version')
    .description(
      'Send the requests that meet every condition to one version, whatever its weight. A condition is NAME=VALUE, matched literally, or NAME~=REGEX, an RE2 pattern for the whole value. With no version, list the rules in match order.',
    )
    .service()
    .argument('[version]', 'where matching requests go')
    .single('--name <name>', "the rule's name; a rule that has it is replaced")
    .option('--header <condition>', 'a request header; may be repeated', repeated)
    .option('--cookie <condition>', 'a cookie; may be given twice', repeated)
    .option('--query <condition>', 'a query parameter; may be repeated', repeated)
    .single('--method <method>', 'an HTTP method')
    .single('--path-prefix <path>', 'whole path segments: /api takes /api/x, not /apiary')
    .addOption(singleOption('--remove <rule>', 'remove this rule').conflicts(ruleFlags))
    .option('--force', 'accept a version that is not ready; the rule is left out until it is')
    .changeFlags()
    .examples(
      ['Let testers reach the API of v2', 'route web v2 --name qa --header x-qa=1 --path-prefix /api'],
      ['Match by pattern', `route web v2 --name staff --cookie 'team~=dev|ops'`],
      ['List the rules', 'route web'],
      ['Remove one', 'route web --remove qa'],
    )
    .action((service: string, version: string | undefined, options: RouteOptions) =>
      route(context, service, version, options),
    );
};
