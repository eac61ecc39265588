/** The one place where the plugin reads a user's files. */
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { legacyHookDecode as decodeText } from '@exodus/bytes/encoding-lite.js';
import { InputError, messageOf } from '../../shared/errors.ts';

export type ByteStream = AsyncIterable<Uint8Array | string>;

export interface TextFile {
  /** As messages call it. */
  name: string;
  text: string;
}

/** For everything that one command reads. */
const MAX_INPUT_BYTES = 8 * 2 ** 20;
const MAX_FILES = 10_000;
const STDIN = '-';
const MANIFEST_NAME = /\.(ya?ml|json)$/i;

const CAUSES: Record<string, string> = {
  ENOENT: 'no such file or directory',
  ENOTDIR: 'no such file or directory',
  EACCES: 'permission denied',
  EISDIR: 'it is a directory; name a file',
};

function unreadable(name: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
  return new InputError(`Cannot read ${name}: ${cause}.`);
}

async function readWithin(path: string, stdin: ByteStream, budget: { bytes: number }): Promise<TextFile> {
  const name = path === STDIN ? 'standard input' : path;
  const chunks: Uint8Array[] = [];
  try {
    // Counted as it arrives, because a pipe has no size to ask for.
    for await (const chunk of path === STDIN ? stdin : createReadStream(path)) {
      const bytes = Buffer.from(chunk);
      budget.bytes -= bytes.length;
      if (budget.bytes < 0) {
        throw new InputError(`${name}: the input is larger than ${MAX_INPUT_BYTES / 2 ** 20} MiB. Pass less at once.`);
      }
      chunks.push(bytes);
    }
  } catch (error) {
    throw unreadable(name, error);
  }
  const text = decodeText(Buffer.concat(chunks));
  if (text.includes('\0')) throw new InputError(`${name} is not a text file. Save it as UTF-8.`);
  return { name, text: text.replace(/\r\n?/g, '\n') };
}

/** One file, or standard input for `-`. Lines end in `\n`. */
export function readText(path: string, stdin: ByteStream): Promise<TextFile> {
  return readWithin(path, stdin, { bytes: MAX_INPUT_BYTES });
}

/** Hidden entries are editors' and version control's. Links to directories are not followed, so no walk can loop. */
async function manifestsIn(directory: string, recursive: boolean): Promise<string[]> {
  const entries = (await readdir(directory, { withFileTypes: true })).filter(({ name }) => !name.startsWith('.'));
  const paths: string[] = [];
  for (const entry of entries) {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) paths.push(...(recursive ? await manifestsIn(path, true) : []));
    else if (MANIFEST_NAME.test(entry.name)) paths.push(path);
    if (paths.length > MAX_FILES) {
      throw new InputError(`${directory} holds more than ${MAX_FILES} manifests. Name a smaller directory.`);
    }
  }
  return paths.sort();
}

async function expand(path: string, recursive: boolean): Promise<string[]> {
  try {
    if (path === STDIN || !(await stat(path)).isDirectory()) return [path];
    const paths = await manifestsIn(path, recursive);
    if (paths.length === 0) throw new InputError(`${path} holds no .yaml, .yml or .json file.`);
    return paths;
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Files, the manifests in directories, and standard input for `-`. A path given twice is read once. */
export async function readTexts(paths: readonly string[], stdin: ByteStream, recursive = false): Promise<TextFile[]> {
  const expanded = await Promise.all(paths.map((path) => expand(path, recursive)));
  const budget = { bytes: MAX_INPUT_BYTES };
  const files: TextFile[] = [];
  for (const path of new Set(expanded.flat())) files.push(await readWithin(path, stdin, budget));
  return files;
}
