import { InputError } from '../../shared/errors.ts';
import { isJsonObject, type JsonObject } from '../../shared/model/json.ts';
import type { Register } from '../command.ts';
import type { Context } from '../context.ts';

async function readObj(path: string, context: Context): Promise<JsonObject> {
  const [{ readText }, { parseDocuments }] = await Promise.all([
    import('../input/files.ts'),
    import('../input/documents.ts'),
  ]);
  const file = await readText(path, context.host.stdin());
  const [first, second] = parseDocuments(file);
  if (second) throw new InputError(`${second.source}: a second document starts here. Give one obj.`);
  if (!isJsonObject(first?.value)) {
    throw new InputError(`${file.name} must hold the script's obj: a map with fields such as data and versions.`);
  }
  if ('apiVersion' in first.value && 'spec' in first.value && !('data' in first.value)) {
    throw new InputError(`${file.name} is a Kubernetes object, not a script's obj. Put its spec under data.spec.`);
  }
  return first.value;
}

async function runScript(path: string, input: string, context: Context): Promise<void> {
  if (path === '-' && input === '-') throw new InputError('Only one of the script and --input can be standard input.');
  const [{ readText }, { ScriptPool }, { faultOf }, { describeFailure }] = await Promise.all([
    import('../input/files.ts'),
    import('../../shared/script/pool.ts'),
    import('../../shared/script/contract.ts'),
    import('../../shared/script/job.ts'),
  ]);
  const script = await readText(path, context.host.stdin());
  const obj = await readObj(input, context);
  const outcome = await new ScriptPool().run({ source: script.text, obj });
  if (outcome.printed) context.note(outcome.printed.trimEnd());
  const fault = faultOf(obj, outcome);
  if (fault) throw new Error(describeFailure(script.name, fault));
  context.print(JSON.stringify(outcome.value, null, 2));
}

export const registerScript: Register = (program, context) => {
  program
    .command('script')
    .description('Try out a Lua script for a kind of route that has no provider')
    .command('run')
    .summary('Run a script without a cluster')
    .description('Run a script as the server would, without a cluster, and print what it returns as JSON.')
    .argument('<file>', 'the Lua script, or - for standard input')
    .requiredOption('-i, --input <file>', "the script's whole obj, as YAML or JSON, or - for standard input")
    .examples(['See what a script makes of a route', 'script run route.lua --input obj.yaml'])
    .action((path: string, { input }: { input: string }) => runScript(path, input, context));
};
