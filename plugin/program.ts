import { Command, CommanderError, Option } from 'commander';
import { messageOf } from '../shared/errors.ts';
import { PROGRAM_NAME } from '../shared/installation/names.ts';
import { LONGEST_TIMER_MS } from '../shared/kube/backoff.ts';
import { parseDuration } from '../shared/model/duration.ts';
import { VERSION } from '../shared/version.ts';
import { PluginCommand } from './command.ts';
import { COMMANDS } from './commands/index.ts';
import { Context, type GlobalFlags, type Host } from './context.ts';
import { EXIT, exitCodeOf } from './exit.ts';

export const GLOBAL_HEADING = 'Global options:';

/** As in kubectl, a bare number is seconds. */
function requestTimeoutOf(text: string): number {
  const milliseconds = parseDuration(/^\d+$/.test(text) ? `${text}s` : text, '--request-timeout');
  return Math.min(milliseconds || Infinity, LONGEST_TIMER_MS);
}

/** Commander's message, with a better remedy for the words that people bring from other tools. */
function withRemedy(message: string): string {
  const [fault] = message.split('\n');
  if (/^error: unknown command '(?:status|list|ls|describe|show)'/.test(message)) {
    return `${fault}. Use "${PROGRAM_NAME} get" for every Split, or "get SERVICE" for one in full.\n`;
  }
  return message.startsWith("error: unknown option '--dry-run=") && !/=(?:client|server|none|true|false)'/.test(message)
    ? `${fault}. --dry-run may be client, server or none.\n`
    : message;
}

function globalOptions(flags: GlobalFlags): Option[] {
  const option = (names: string, description: string, store: (value: string) => unknown): Option =>
    new Option(names, description).helpGroup(GLOBAL_HEADING).argParser((value) => {
      store(value);
      return value;
    });
  return [
    option('-n, --namespace <name>', "the namespace (default: the context's)", (name) => (flags.namespace = name)),
    option('--context <name>', 'the kubeconfig context', (name) => (flags.context = name)),
    option('--kubeconfig <file>', 'the kubeconfig file', (file) => (flags.kubeconfig = file)),
    option('--as <user>', 'act as this user', (user) => (flags.as = user)),
    option('--as-group <group>', 'act as this group; may be repeated', (group) => flags.asGroups.push(group)),
    option(
      '--timeout <duration>',
      'give up after this long, such as 90s or 5m; 0 is no limit',
      (text) => (flags.timeoutMs = parseDuration(text, '--timeout')),
    ),
    option(
      '--request-timeout <duration>',
      'give up on a single request after this long (default: 30s); 0 is no limit',
      (text) => (flags.requestTimeoutMs = requestTimeoutOf(text)),
    ),
  ];
}

/** Each command has its own copy, so that a value such as `--reason -n` is never taken for one of them. */
function addGlobalOptions(command: Command, options: Option[]): void {
  for (const option of options) {
    if (!command.options.some(({ long }) => long === option.long)) command.addOption(option);
  }
  for (const subcommand of command.commands) addGlobalOptions(subcommand, options);
}

export function buildProgram(context: Context): Command {
  const { stdout, stderr } = context.host;
  const helpWidth = (): number => Math.min(context.style.columns, 100);
  const program = new PluginCommand(PROGRAM_NAME)
    .description('Split the traffic of a Service between its labelled Deployments.')
    .enablePositionalOptions()
    .passThroughOptions()
    .exitOverride()
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
      outputError: (text, write) => write(withRemedy(text)),
      getOutHelpWidth: helpWidth,
      getErrHelpWidth: helpWidth,
    })
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .showHelpAfterError('Add --help for usage and examples.')
    .helpOption('-h, --help', 'show this help')
    .version(VERSION, '--version', "print the plugin's version")
    .examples(
      ['Send a fifth of the traffic of the Service web to version v2', 'set web v2=20'],
      ['See where it goes', 'get web'],
      ['Put everything back on v1, at once', 'rollback web --to v1'],
    );
  for (const [heading, registers] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const register of registers) register(program, context);
  }
  program.commandsGroup('Other:').helpCommand('help [command]', 'Show the options and examples of a command');
  addGlobalOptions(program, globalOptions(context.flags));
  return program;
}

/** kubectl reads `-n=shop` as `-n shop`; commander would keep the equals sign. */
function withoutEqualsSigns(args: readonly string[]): string[] {
  return args.flatMap((arg) => (/^-[a-zA-Z]=/.test(arg) ? [arg.slice(0, 2), arg.slice(3)] : arg));
}

/** Resolves to the exit code, and never rejects. */
export async function run(args: readonly string[], host: Host): Promise<number> {
  const context = new Context(args, host);
  try {
    const program = buildProgram(context);
    // Half-typed words would not get past the parser.
    if (args[0] === '__complete') await (await import('./complete.ts')).complete(program, context, args.slice(1));
    else await program.parseAsync(args.length > 0 ? withoutEqualsSigns(args) : ['--help'], { from: 'user' });
    return EXIT.ok;
  } catch (error) {
    // Commander has printed its own message.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    if (messageOf(error)) context.error(messageOf(error));
    return exitCodeOf(error);
  } finally {
    await context.close();
  }
}
