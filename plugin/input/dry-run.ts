/** `--dry-run` as kubectl has it: alone, or with a value after an equals sign, and never taking the next word. */
import { type Command, Option } from 'commander';

/** An option with an optional value would take the next word, so each spelling is a flag of its own. */
class Spelling extends Option {
  override attributeName(): string {
    return 'dryRun';
  }
}

/** Sets `dryRun` to true or false, or to `onServer` for `--dry-run=server`. */
export function withDryRun(command: Command, description: string, onServer: true | 'server' = true): Command {
  command.option('--dry-run', `${description}; also as =client, =server or =none`);
  for (const [word, value] of Object.entries({
    client: true,
    server: onServer,
    none: false,
    true: true,
    false: false,
  })) {
    command.addOption(new Spelling(`--dry-run=${word}`).preset(value).hideHelp());
  }
  return command;
}
