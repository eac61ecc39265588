// Usage: node test/support/bootstrap.mjs MODULE [ARGUMENTS]
// Makes a fresh clone ready (dependencies, build), then calls `main(arguments)` of a TypeScript module and exits
// with its result. Plain JavaScript with no dependencies, since it runs before any are installed.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

process.chdir(resolve(import.meta.dirname, '../..'));
const [entry, ...args] = process.argv.slice(2);

function step(command, ...words) {
  const { status } = spawnSync(command, words, { stdio: ['ignore', 2, 2] });
  if (status !== 0) {
    console.error(`${[command, ...words].join(' ')} failed.`);
    process.exit(1);
  }
}

function dependenciesAreInstalled() {
  const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {});
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

if (!dependenciesAreInstalled()) {
  console.error('Installing dependencies');
  step('npm', 'ci', '--include=dev', '--no-audit', '--no-fund');
}
// A run that has moved to a network of its own was built before it moved.
if (process.env.TRAFFICSPLIT_PRODUCT !== 'off' && !process.env.TRAFFICSPLIT_OWN_NETWORK)
  step(process.execPath, 'build.mjs');

// vitest colours its output even in a pipe.
if (!process.stdout.isTTY && !process.env.FORCE_COLOR) process.env.NO_COLOR = '1';

(await import('tsx/esm/api')).register();
const { main } = await import(pathToFileURL(resolve(entry)).href);
try {
  process.exitCode = await main(args);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
// Exit only once piped output has been taken.
process.stderr.write('', () => process.stdout.write('', () => process.exit()));
