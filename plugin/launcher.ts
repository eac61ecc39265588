/**
 * Starts the bundled plugin from V8's compiled form of it, which saves parsing the bundle on every run.
 * The cache only ever saves time: when it is missing, unwritable, damaged or someone else's, the plugin runs without it.
 */
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { Script } from 'node:vm';
import { crc32 } from 'node:zlib';

/** From build.mjs: one function, in ASCII, after a comment that holds its hash. */
const SOURCE_FILE = join(__dirname, 'plugin.bundle.js');
const source = fs.readFileSync(SOURCE_FILE, 'latin1');
const sourceHash = source.slice('//'.length, source.indexOf('\n'));

/** Enough for a few releases of the plugin and of Node used side by side. */
const FILES_KEPT = 4;
const MAX_COMMANDS = 64;
const CHECKSUM_BYTES = 4;

/** On disk: a checksum of the rest, the commands on one line, and the code. */
interface Cache {
  /** V8 compiles a function when it is first called, so the cache grows with each command that has been run. */
  commands: string[];
  code: Buffer;
}

function cachePath(): string {
  const configured = process.env.XDG_CACHE_HOME ?? process.env.LOCALAPPDATA ?? '';
  const base = isAbsolute(configured) ? configured : join(homedir(), '.cache');
  if (!isAbsolute(base)) throw new Error('no home directory');
  return join(base, 'trafficsplit', `${sourceHash}-${process.arch}-${process.versions.v8}.v8`);
}

/** The cache is executable code, so nobody else may have had the chance to write it. Windows has no such modes. */
function isPrivate({ uid, mode }: fs.Stats): boolean {
  return process.getuid === undefined || (uid === process.getuid() && (mode & 0o022) === 0);
}

function readCache(): Cache | undefined {
  try {
    const path = cachePath();
    const file = fs.statSync(path);
    if (!file.isFile() || !isPrivate(file) || !isPrivate(fs.statSync(dirname(path)))) return undefined;
    const bytes = fs.readFileSync(path);
    const body = bytes.subarray(CHECKSUM_BYTES);
    // V8 does not check what it is given, and crashes on damaged code.
    if (bytes.readUInt32BE(0) !== crc32(body)) return undefined;
    const lineEnd = body.indexOf('\n');
    return { commands: body.toString('latin1', 0, lineEnd).split(' '), code: body.subarray(lineEnd + 1) };
  } catch {
    return undefined;
  }
}

function removeOldest(directory: string): void {
  const files = fs.readdirSync(directory).filter((name) => /\.v8(\.\d+)?$/.test(name));
  const newestFirst = files
    .map((name) => ({ path: join(directory, name), time: fs.statSync(join(directory, name)).mtimeMs }))
    .sort((a, b) => b.time - a.time);
  for (const { path } of newestFirst.slice(FILES_KEPT)) fs.rmSync(path, { force: true });
}

function writeCache(script: Script, commands: string[]): void {
  try {
    const path = cachePath();
    const directory = dirname(path);
    fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
    if (!isPrivate(fs.statSync(directory))) return;
    const body = Buffer.concat([Buffer.from(`${commands.join(' ')}\n`), script.createCachedData()]);
    const checksum = Buffer.alloc(CHECKSUM_BYTES);
    checksum.writeUInt32BE(crc32(body));
    const temporary = `${path}.${process.pid}`;
    fs.writeFileSync(temporary, Buffer.concat([checksum, body]), { mode: 0o600, flag: 'wx' });
    fs.renameSync(temporary, path);
    removeOldest(directory);
  } catch {
    // The next run is slower, and that is all.
  }
}

const cache = readCache();
const script = new Script(source, { filename: SOURCE_FILE, cachedData: cache?.code });
const cached = cache === undefined || script.cachedDataRejected ? [] : cache.commands;
const command = /^[\w-]{1,32}$/.exec(process.argv[2] ?? '')?.[0] ?? '-';
if (!cached.includes(command) && cached.length < MAX_COMMANDS) {
  process.once('exit', (status) => {
    if (status === 0) writeCache(script, [...cached, command]);
  });
}
const run = script.runInThisContext() as (...commonJsScope: unknown[]) => void;
run({}, require, module, __filename, __dirname);
