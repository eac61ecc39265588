/** Writes docs/commands.md from the definitions behind `--help`. */
import type { Command, Option } from 'commander';
import { Context } from '../../../plugin/context.ts';
import { buildProgram, GLOBAL_HEADING } from '../../../plugin/program.ts';
import { fakeHost, runOffline } from './harness.ts';

const INTRODUCTION = `# Commands

This page is generated from \`kubectl trafficsplit COMMAND --help\`. Results go to stdout, and progress and warnings to
stderr. Colour is used on a terminal unless \`NO_COLOR\` is set, and elsewhere if \`FORCE_COLOR\` is.`;

const EXIT_CODES = `## Exit codes

| Code | Meaning |
| --- | --- |
| 0 | Done. After a change, the routes say what was asked for. |
| 1 | An error, or the change is stored but not in force: the message says which. |
| 2 | Wrong usage or bad input. Nothing was changed. |
| 3 | Timed out. The message says how far the command got. |
| 4 | A ramp was rolled back. |
| 5 | Someone else's change superseded this one, or \`--if-revision\` did not match. |
| 130 | Interrupted. A command that changes something says how far it got. |

Unless a command says otherwise, \`--timeout\` is 30 seconds.`;

const cell = (text: string): string => text.replace(/[|*<]/g, '\\$&');
const code = (text: string): string => `\`${text.replaceAll('|', '\\|')}\``;
const rowsOf = (heading: string, rows: string[][]): string[] =>
  rows.length === 0 ? [] : [[heading, '| --- | --- |', ...rows.map((row) => `| ${row.join(' | ')} |`)].join('\n')];

export function pathOf(command: Command): string[] {
  return command.parent ? [...pathOf(command.parent), command.name()] : [];
}

/** Those that do something themselves, in the order of `--help`. */
export function allCommands(command = buildProgram(new Context([], fakeHost()))): Command[] {
  return command.commands.length > 0 ? command.commands.flatMap((each) => allCommands(each)) : [command];
}

function optionRows(command: Command, isGlobal: boolean): string[][] {
  const belongs = (option: Option): boolean =>
    !option.hidden && (option.helpGroupHeading === GLOBAL_HEADING) === isGlobal;
  return command.options.filter(belongs).map((option) => {
    const group = isGlobal ? '' : (option.helpGroupHeading ?? '');
    return [code(option.flags), cell(`${group} ${command.createHelp().optionDescription(option)}`.trim())];
  });
}

async function sectionOf(command: Command): Promise<string[]> {
  const path = pathOf(command);
  const { stdout } = await runOffline(...path, '--help');
  const examples = stdout.split('\nExamples:\n')[1]?.replace(/^ {2}/gm, '').trim();
  const aliases = command.aliases().map(code).join(', ');
  return [
    `## ${path.join(' ')}`,
    `\`kubectl trafficsplit ${path.join(' ')} ${command.usage()}\``,
    command.description(),
    ...(aliases ? [`Also answers to ${aliases}.`] : []),
    ...rowsOf('| Argument or option | Meaning |', [
      ...command.registeredArguments.map((argument) => [code(argument.name()), cell(argument.description)]),
      ...optionRows(command, false),
    ]),
    ...(examples ? [`\`\`\`sh\n${examples}\n\`\`\``] : []),
  ];
}

export async function commandReference(): Promise<string> {
  const program = buildProgram(new Context([], fakeHost()));
  const commands = allCommands(program);
  const index = commands.map((command) => [
    `[${pathOf(command).join(' ')}](#${pathOf(command).join('-')})`,
    cell(command.summary() || command.description()),
  ]);
  const blocks = [
    INTRODUCTION,
    ...rowsOf('| Command | Purpose |', index),
    '## Global options',
    'They may stand before or after the command, but after `trafficsplit`.',
    ...rowsOf('| Option | Meaning |', optionRows(program, true)),
    EXIT_CODES,
    ...(await Promise.all(commands.map(sectionOf))).flat(),
  ];
  return `${blocks.join('\n\n')}\n`;
}
