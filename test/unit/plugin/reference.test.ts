import { expect, test } from 'vitest';
import { runOffline } from './harness.ts';
import { allCommands, commandReference, pathOf } from './reference.ts';

const reference = await commandReference();

test('docs/commands.md is up to date (renew it with: npm test -- test/unit/plugin/reference -u)', async () => {
  await expect(reference).toMatchFileSnapshot('../../../docs/commands.md');
});

test.for(allCommands().map((command) => pathOf(command).join(' ')))(
  'the reference has every option and example of %s --help',
  async (name) => {
    const section = (title: string) => reference.split(`\n## ${title}\n`)[1]?.split('\n## ')[0] ?? '';
    const { code, stdout } = await runOffline(...name.split(' '), '--help');
    expect(code).toBe(0);
    const flags = [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);
    for (const flag of flags.filter((each) => each !== '--help')) {
      expect(section(name) + section('Global options')).toContain(flag);
    }
    const examples = stdout.match(/kubectl trafficsplit .*/g)?.slice(1) ?? [];
    expect(examples).not.toEqual([]);
    for (const example of examples) expect(section(name)).toContain(example);
  },
);
