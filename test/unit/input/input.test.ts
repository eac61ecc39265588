import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { parseDocuments } from '../../../plugin/input/documents.ts';
import { readObjects } from '../../../plugin/input/objects.ts';
import { InputError } from '../../../shared/errors.ts';

const service = (name) => ({ apiVersion: 'v1', kind: 'Service', metadata: { name, annotations: { note: 'é\nü\n' } } });
const both = [service('a'), service('b')];
const clean = both.map((object) => stringify(object)).join('---\n');

const piped = async (input) => (await readObjects(['-'], Readable.from([input]))).map(({ object }) => object);
const values = (text) => parseDocuments({ name: 'f.yaml', text }).map(({ value }) => value);

describe('files as people save them', () => {
  test.each(
    Object.entries({
      clean,
      'a byte order mark': `\uFEFF${clean}`,
      'marks from joined files': `\uFEFF${clean.replace('---\n', '\uFEFF---\n\uFEFF')}`,
      CRLF: clean.replaceAll('\n', '\r\n'),
      'UTF-16LE': Buffer.from(`\uFEFF${clean}`, 'utf16le'),
      'UTF-16BE': Buffer.from(`\uFEFF${clean}`, 'utf16le').swap16(),
      'comments and empty documents': `# top\n---\n---\n# nothing\n---\n${clean}...\n---\n`,
      List: stringify({ apiVersion: 'v1', kind: 'List', items: both }),
      'a typed list': stringify({
        apiVersion: 'v1',
        kind: 'ServiceList',
        items: both.map(({ metadata }) => ({ metadata })),
      }),
      'a JSON array with tabs': JSON.stringify(both, null, '\t'),
      'a JSON stream': both.map((object) => JSON.stringify(object, null, 2)).join('\n'),
    }),
  )('%s', async (_name, input) => expect(await piped(input)).toEqual(both));

  test('UTF-16 without a mark is refused, with the remedy', async () => {
    await expect(piped(Buffer.from(clean, 'utf16le'))).rejects.toThrow('Save it as UTF-8');
  });

  test('a directory gives its manifests in name order, with their places', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'input-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    mkdirSync(join(folder, 'sub'));
    const files = { 'b.YML': clean, 'a.json': JSON.stringify(service('j')), 'sub/c.yaml': stringify(service('c')) };
    const others = {
      'notes.md': '{',
      '.hidden.yaml': '{',
      'kustomization.yaml': 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization',
    };
    for (const [name, text] of Object.entries({ ...files, ...others })) writeFileSync(join(folder, name), text);
    const places = async (recursive) =>
      (await readObjects([folder], Readable.from([]), recursive)).map(({ source }) => source.slice(folder.length + 1));
    expect(await places(false)).toEqual(['a.json:1', 'b.YML:1', 'b.YML:10']);
    expect(await places(true)).toEqual(['a.json:1', 'b.YML:1', 'b.YML:10', 'sub/c.yaml:1']);
    await expect(readObjects([join(folder, 'gone')], Readable.from([]))).rejects.toThrow(/gone: no such file/);
  });

  test('anchors and merges are expanded into separate values', () => {
    const [value] = values('a: &a {x: 1, y: [2]}\nb: {x: 3, <<: *a}\nc: {<<: [{x: 4}, *a]}');
    expect(value).toEqual({ a: { x: 1, y: [2] }, b: { x: 3, y: [2] }, c: { x: 4, y: [2] } });
    expect(value.b.y).not.toBe(value.a.y);
  });

  test('unquoted values mean what they mean to kubectl', () => {
    expect(
      values('[yes, Off, 010, 0x1f, 1_000, -1e3, ~, 2024-01-02, 1:30, 1.2.3, "1", !!str 1.10, !!int "3"]'),
    ).toEqual([[true, false, 8, 31, 1000, -1000, null, '2024-01-02', '1:30', '1.2.3', '1', '1.10', 3]]);
  });
});

describe('unquoted versions', () => {
  const places = [
    'metadata:\n  labels: {serviceVersion: V}',
    'spec:\n  selector: {serviceVersion: V}',
    'selector:\n  matchExpressions: [{key: v, values: [V]}]',
    'spec:\n  weights: [{version: V, weight: 100}]',
    'a: 1\nv: &v V\nlabels: {serviceVersion: *v}',
  ];
  test.each([
    ['1.10', 'number 1.1'],
    ['yes', 'boolean true'],
    ['010', 'number 8'],
    ['1e3', 'number 1000'],
    ['2', 'number 2'],
  ])('%s is refused with its cause', (text, meaning) => {
    for (const place of places) {
      expect(() => values(place.replace(/\bV\b/, text))).toThrow(
        new RegExp(`^f.yaml:2: .*${text} is unquoted.* ${meaning},.*"${text}"`),
      );
      expect(JSON.stringify(values(place.replace(/\bV\b/, `"${text}"`)))).toContain(`"${text}"`);
    }
  });

  test('numbers and booleans stay where they belong', () => {
    expect(values('proxyProtocol: {version: 2}\nopenAPIV3Schema: {labels: {nullable: true}}')).toHaveLength(1);
  });
});

describe('refusals', () => {
  const laughs = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${`*l${n},`.repeat(9)}]`);
  test.each([
    ['a: 1\nb: [1\nc: 2', /standard input:3: not valid YAML/],
    ['a:\n\tb: 1', /:2: not valid YAML.*[Tt]ab/],
    ['kind: A\nkind: B', /:2: kind is given twice/],
    ['name: {{ .Values.name }}', /:1: .*template/],
    ['host: *.example', /names no anchor.*quotes/],
    ['a: &a [*a]', /inside its own anchor/],
    [['l0: &l0 x', ...laughs].join('\n'), /aliases repeat too much/],
    ['['.repeat(1e6), /nested more than 100/],
    ['- '.repeat(1e5), /nested more than 100/],
    ['just text', /:1: this is not a Kubernetes object/],
    ['apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Pod}]', /\(item 1\): this Pod needs metadata.name/],
    [Buffer.from([0x1f, 0x8b, 8, 0, 0, 0]), /not a text file/],
  ])('case %#', async (input, message) => {
    await expect(piped(input)).rejects.toThrow(message);
  });

  test('an endless stream is cut off', async () => {
    function* endless() {
      for (;;) yield Buffer.alloc(65_536, '#');
    }
    await expect(readObjects(['-'], Readable.from(endless()))).rejects.toThrow(/larger than 8 MiB/);
  });
});

describe('properties', () => {
  const pieces = [
    '\n',
    '  ',
    '- ',
    ': ',
    '? ',
    ',',
    '---',
    '...',
    '&a ',
    '*a',
    '<<',
    '!!int ',
    '!!set ',
    '!x ',
    '%YAML 1.1',
  ];
  const words = ['labels', 'kind', 'List', 'items', '__proto__', '1.10', 'a', ...'[]{}"\'|>#\t'.split('')];
  const nearYaml = fc.array(fc.constantFrom(...pieces, ...words), { size: 'medium' }).map((parts) => parts.join(''));

  test('any input gives objects or an InputError', async () => {
    const inputs = fc.oneof({ arbitrary: nearYaml, weight: 4 }, fc.string({ unit: 'binary' }), fc.uint8Array());
    await fc.assert(
      fc.asyncProperty(inputs, async (input) => {
        await piped(input).catch((error) => expect(error).toBeInstanceOf(InputError));
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  test('any JSON value reads back as it was, from JSON and from YAML', () => {
    fc.assert(
      fc.property(fc.jsonValue(), (generated) => {
        const value = JSON.parse(JSON.stringify({ value: generated }));
        expect(JSON.stringify(values(JSON.stringify(value)))).toBe(JSON.stringify([value]));
        expect(JSON.stringify(values(stringify(value, { version: '1.1' })))).toBe(JSON.stringify([value]));
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});
