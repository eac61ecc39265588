import type { Command } from 'commander';
import type { Context } from '../context.ts';
import { registerInstall } from './install.ts';
import { registerScript } from './script.ts';

/** Adds one command to the program. All of these run at every start, so what is heavy is imported in the action. */
export type Register = (program: Command, context: Context) => void;

/** By heading, in the order of `--help`. */
export const COMMANDS: Record<string, Register[]> = {
  'Shift traffic:': [],
  'Roll out in steps:': [],
  'Look and wait:': [],
  'Recover:': [],
  'Set up:': [registerInstall, registerScript],
};
