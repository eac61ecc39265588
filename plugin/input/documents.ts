/** YAML or JSON text as JSON values. This loads a YAML parser, so commands import it lazily. */

import type { Alias, ParsedNode, Scalar, YAMLMap } from 'yaml';
import { Composer, type CST, isAlias, isMap, isScalar, isSeq, Lexer, LineCounter, Parser } from 'yaml';
import { InputError } from '../../shared/errors.ts';
import { isJsonObject, type JsonObject, sameJson } from '../../shared/model/json.ts';
import type { TextFile } from './files.ts';
import { type Path, plainValue, quotingFault } from './scalars.ts';

export interface InputDocument {
  value: unknown;
  /** `file:line`, to begin a message with. */
  source: string;
}

const MAX_DEPTH = 100;
/** Values that aliases may add to a file. A few lines of them can stand for billions. */
const MAX_ALIASED_VALUES = 100_000;
const MAX_ALIASED_TEXT = 16 * 2 ** 20;
const TOO_DEEP = `this is nested more than ${MAX_DEPTH} levels deep.`;
const TYPED_TAG = /^tag:yaml\.org,2002:(int|float|bool|null)$/;

/** Turns one file's syntax trees into values. */
class Reader {
  readonly lines = new LineCounter();
  readonly #file: string;
  #anchors = new Map<string, ParsedNode>();
  #targets = new Map<Alias, ParsedNode>();
  #aliasDepth = 0;
  #aliased = { values: 0, text: 0 };

  constructor(file: string) {
    this.#file = file;
  }

  sourceAt(offset: number): string {
    return `${this.#file}:${this.lines.linePos(offset).line}`;
  }

  fault(offset: number, message: string): InputError {
    return new InputError(`${this.sourceAt(offset)}: ${message}`);
  }

  document(root: ParsedNode | null): unknown {
    this.#anchors.clear();
    return this.#value(root, []);
  }

  #value(node: ParsedNode | null, path: Path): unknown {
    if (node === null) return null;
    if (path.length > MAX_DEPTH || this.#aliasDepth > MAX_DEPTH) throw this.fault(node.range[0], TOO_DEEP);
    if (this.#aliasDepth > 0) this.#countAliased(node);
    else if (node.anchor) this.#anchors.set(node.anchor, node);
    if (isAlias(node)) return this.#alias(node, path);
    if (isMap(node)) return this.#map(node, path);
    if (isSeq(node)) return node.items.map((item, index) => this.#value(item, [...path, index]));
    return this.#scalar(node, path);
  }

  #countAliased(node: ParsedNode): void {
    this.#aliased.values += 1;
    if (isScalar(node)) this.#aliased.text += node.source.length;
    if (this.#aliased.values > MAX_ALIASED_VALUES || this.#aliased.text > MAX_ALIASED_TEXT) {
      throw this.fault(
        node.range[0],
        `aliases repeat too much (the limit is ${MAX_ALIASED_VALUES} values). Use fewer.`,
      );
    }
  }

  /** Read afresh at each use: no two values share anything, and each is checked for the place where it lands. */
  #alias(node: Alias.Parsed, path: Path): unknown {
    const target = this.#targets.get(node) ?? this.#anchors.get(node.source);
    if (!target) {
      throw this.fault(node.range[0], `*${node.source} names no anchor. If it is meant as text, put it in quotes.`);
    }
    if (target.range[1] > node.range[0]) throw this.fault(node.range[0], `*${node.source} is inside its own anchor.`);
    this.#targets.set(node, target);
    this.#aliasDepth += 1;
    const value = this.#value(target, path);
    this.#aliasDepth -= 1;
    return value;
  }

  #scalar({ source, tag, type, range }: Scalar.Parsed, path: Path): unknown {
    if (tag === undefined ? type !== 'PLAIN' : !TYPED_TAG.test(tag)) return source;
    const value = plainValue(source);
    const fault = quotingFault(source, value, path);
    if (fault) throw this.fault(range[0], fault);
    return value;
  }

  #key(key: ParsedNode, path: Path): string {
    const value = this.#value(key, isScalar(key) ? [] : path);
    const name = isScalar(key) ? key.source : value;
    if (typeof name === 'string') return name;
    throw this.fault(key.range[0], 'a key must be plain text. If this is a template, render it first.');
  }

  #map(node: YAMLMap.Parsed, path: Path): JsonObject {
    let merged: [string, unknown][] = [];
    const own = new Map<string, unknown>();
    for (const { key, value } of node.items) {
      const name = this.#key(key, path);
      if (name === '<<' && isScalar(key) && key.type === 'PLAIN') {
        const maps = (isSeq(value) ? value.items : [value]).map((item) => this.#value(item, path)).flat();
        if (!maps.every(isJsonObject)) throw this.fault(key.range[0], '<< can only merge maps.');
        merged = merged.concat(maps.toReversed().flatMap((map) => Object.entries(map)));
        continue;
      }
      const member = this.#value(value, [...path, name]);
      if (own.has(name) && !sameJson(own.get(name), member)) {
        throw this.fault(key.range[0], `${name} is given twice. Remove one, or put --- between two documents.`);
      }
      own.set(name, member);
    }
    return Object.fromEntries([...merged, ...own]);
  }
}

/** Depth is checked here, before the recursive stages can overflow the stack. */
function* tokensOf(text: string, reader: Reader): Generator<CST.Token> {
  const parser = new Parser(reader.lines.addNewLine);
  reader.lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') throw reader.fault(token.offset, `not valid YAML or JSON: ${token.message}.`);
      yield token;
    }
    if (parser.stack.length > MAX_DEPTH + 2) throw reader.fault(parser.offset, TOO_DEEP);
  }
  yield* parser.end();
}

/** Mends what joining files leaves behind: byte order marks in the middle, and JSON values with nothing between them. */
function asOneStream(text: string): string {
  const unmarked = text.replace(/^\uFEFF/gm, '');
  return /^\s*\{/.test(unmarked) ? unmarked.replace(/(\}\s*\n)\{/g, '$1--- {') : unmarked;
}

/** The documents that are not empty. */
export function parseDocuments({ name, text }: TextFile): InputDocument[] {
  const reader = new Reader(name);
  const composer = new Composer({ schema: 'failsafe', uniqueKeys: false, resolveKnownTags: false });
  const documents: InputDocument[] = [];
  for (const { contents, errors } of composer.compose(tokensOf(asOneStream(text), reader))) {
    const [error] = errors;
    if (error) throw reader.fault(error.pos[0], `not valid YAML or JSON: ${error.message}.`);
    const value = reader.document(contents);
    if (contents && value !== null) documents.push({ value, source: reader.sourceAt(contents.range[0]) });
  }
  return documents;
}
