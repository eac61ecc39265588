/** What a changing command gives to `applyChange`. */
import { type Command, Option } from 'commander';
import { InputError } from '../../shared/errors.ts';
import type { Split, SplitSpec } from '../../shared/model/split.ts';
import { revisionOption } from '../input/arguments.ts';
import { withDryRun } from '../input/dry-run.ts';
import type { DataFormat } from '../view/objects.ts';

export interface Change {
  /** For the history. */
  command: string;
  service: string;
  /**
   * The new spec, or an `InputError`. Called again, on the new state, whenever someone else writes first.
   * The status of `split` may have been planned afresh, and so be ahead of the one that is `stored`.
   */
  edit(split: Split, stored?: Split): SplitSpec;
  /** The part of a spec that a later change must leave alone, or ours is superseded. By default, all that we changed. */
  stake?(spec: SplitSpec): unknown;
  /** Why the change is not in force, once the status accounts for it. `routingFault` by default. */
  fault?(split: Split): string | undefined;
  /** Plan it first, and refuse it if a provider cannot carry it out. */
  needsSupport?: boolean;
  /** The command prints the result itself. */
  quiet?: boolean;
  /** Write the routes from here if the change is not in force after this long. */
  fallBackAfterMs?: number;
  /** The command's words for finishing a stored change with --direct, where those typed would make it a second time. */
  repeat?(spec: SplitSpec): string[];
}

export interface ChangeOptions {
  dryRun?: boolean;
  direct?: boolean;
  reason?: string;
  ifRevision?: number;
  output?: DataFormat;
}

/** A refusal that rests on the Split's status, which may lag. The edit is tried again on a status planned afresh. */
export class StatusRefusal extends InputError {}

/** Adds the options of `ChangeOptions`. */
export function withChangeOptions(command: Command): Command {
  return withDryRun(command, 'change nothing, and show a diff of each object that would change')
    .option('--direct', 'write the routes from here, with your own rights, instead of waiting for the controller')
    .option('--reason <text>', 'say why, for the history')
    .addOption(
      revisionOption('--if-revision <n>', 'change nothing, and exit with 5, unless the Split is at this revision'),
    )
    .addOption(new Option('-o, --output <format>', 'print the resulting Split').choices(['json', 'yaml']));
}
