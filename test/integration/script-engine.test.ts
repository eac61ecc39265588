import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ScriptPool } from '../../shared/script/pool.ts';

const pool = new ScriptPool();
const run = (source, obj = {}) => pool.run({ source, obj });

async function returned(source, obj) {
  const { value, failure } = await run(source, obj);
  expect(failure).toBeUndefined();
  return value;
}

describe('Lua 5.1', () => {
  test.each([
    ['100 / 2 .. "%"', '50%'],
    ['"w=" .. 2 ^ 4 .. "," .. -6 / 2 .. "," .. 1 / 4', 'w=16,-3,0.25'],
    ['tostring(100 / 2)', '50'],
    ['table.concat({ 10 / 2, 1.5 }, " ")', '5 1.5'],
    ['string.format("%d%% %s %5.1f %x %d", 100 / 3, 4 / 2, 2, 255.5, -1.5)', '33% 2   2.0 ff -1'],
    ['("%d"):format("7.5")', '7'],
    ['(string.gsub("w", "w", 10 / 2))', '5'],
    ['("abcde"):sub(1, 5 / 2) .. ("-"):rep(2.5)', 'ab--'],
    ['select(2, unpack({ 1, 2 })) + table.getn({ 1 }) + table.maxn({ [7] = 1 })', 10],
    ['math.pow(2, 3) .. math.mod(7, 4) .. math.log10(100) .. math.ldexp(math.frexp(12))', '83212'],
    ['string.gfind("a b", "%a")()', 'a'],
    ['setfenv(function() return x end, { x = 5 })() .. type(getfenv(1).obj)', '5table'],
    ['(function() setfenv(1, { y = 6 }) return y end)()', 6],
    ['table.remove({}, 3) == nil', true],
    [String.raw`"a\.b\\.\65" .. [[\.]] -- it's "\q`, String.raw`a.b\.A\.`],
    ['json.encode({ b = { 1, 0.1, 4 / 2 }, a = "é\\n", c = {} })', '{"a":"é\\n","b":[1,0.1,2],"c":null}'],
    [String.raw`json.decode(' {"a": [null, "\\ud83d\\ude00"]} ').a[1]`, '😀'],
    ['select(2, json.decode("{x"))', 'invalid JSON at byte 2'],
    ['select(2, json.encode({ f = print }))', 'f is a function'],
  ])('%s', async (expression, expected) => {
    expect(await returned(`return { value = ${expression}\n}`)).toEqual({ value: expected });
  });

  test('pairs goes in key order, and every run starts afresh', async () => {
    const source = `local keys = { tostring(left), tostring(string.left), math.random(1e6) }
      for key in pairs({ 'x', z = 1, a = 1, m = 1 }) do table.insert(keys, key) end
      left, string.left = 1, 1
      return keys`;
    const first = await returned(source);
    expect(first).toEqual(['nil', 'nil', expect.any(Number), 1, 'a', 'm', 'z']);
    expect(await returned(source)).toEqual(first);
  });

  test('nothing reaches files or loads code', async () => {
    const names = 'os io debug package coroutine require load loadstring loadfile dofile module'.split(' ');
    const source = `local found = { string.dump and 'dump', ('').dump and 'dump' }
      for _, env in ipairs({ _G, getfenv(0), getfenv(json.encode), getfenv(pairs), getfenv(2), getfenv(3) }) do
        for _, name in ipairs(obj.names) do if env[name] then table.insert(found, name) end end
      end
      return { count = #found }`;
    expect(await returned(source, { names })).toEqual({ count: 0 });
  });
});

describe('data', () => {
  const data = { spec: { list: [], map: {}, none: null, holes: [null, 1, null, {}], nested: [[], [{}]] } };

  test('whatever a script leaves alone comes back as it was', async () => {
    await fc.assert(
      fc.asyncProperty(fc.jsonValue({ stringUnit: 'binary', maxDepth: 5 }), async (generated) => {
        const spec = JSON.parse(JSON.stringify(generated));
        expect(await returned('return obj.data', { data: { spec } })).toEqual({ spec });
      }),
      { seed: 1, numRuns: 100, examples: [[data.spec]] },
    );
  });

  test('empty lists and objects survive being copied', async () => {
    const copy = `local function copy(v)
        if type(v) ~= 'table' then return v end
        local c = {} for k, x in pairs(v) do c[k] = copy(x) end return c
      end
      return copy(obj.data)`;
    expect((await returned(copy, { data })).spec).toMatchObject({ list: [], map: {}, nested: [[], [{}]] });
    expect(await returned('return json.decode(json.encode(obj.data))', { data })).toEqual(data);
  });

  test('the outcome tells what was read and printed, within a limit', async () => {
    const outcome = await run('print(obj.a, 4 / 2) for i = 1, 1e4 do print("more") end return { obj.c }', {
      a: 1,
      b: 2,
    });
    expect(outcome.read).toEqual(['a', 'c']);
    expect(outcome.printed).toMatch(/^1\t2\nmore\n/);
    expect(outcome.printed.length).toBeLessThan(17_000);
  });
});

describe('failures', () => {
  test.for([
    ['\nreturn = 1', 2, /unexpected symbol/],
    ['\n\nreturn obj.data.spec', 3, /attempt to index a nil value \(field 'data'\)/],
    ['\nerror({})', 2, /table/],
    ['\nerror("no\\nway", 0)', 2, /^no way$/],
    ['\ntable.insert(nil, 1)', 2, /bad argument #1/],
    ['\nfor _ in pairs(nil) do end', 2, /bad argument #1 to 'pairs'/],
    ['\nio.open("x")', 2, /global 'io'/],
    ['local s = "x"\nwhile true do s = s .. s end', 2, /more than 32 MiB/],
    ['local function f()\nreturn (string.gsub("a", "a", f)) end f()', 2, /stack overflow/],
    ['return 1', undefined, /it is number, not a table/],
    ['local t = {} t.a = { t } return t', undefined, /a\.1 contains itself/],
    ['return { spec = { 1, nil, 3 } }', undefined, /spec is a list with a gap at 2/],
    ['return { spec = { 1, a = 2 } }', undefined, /spec mixes/],
    ['return { weight = 0 / 0 }', undefined, /weight is not a finite number/],
    ['return { "\\255" }', undefined, /not UTF-8/],
    ['local t = { ("x"):rep(1e4) } for i = 1, 50 do t = { t, t } end return t', undefined, /larger than 1024 KiB/],
    [`--${'x'.repeat(2 ** 20)}`, undefined, /script is larger/],
  ])('case %#', async ([source, line, message], { expect }) => {
    const { failure, value } = await run(source);
    expect(failure?.message).toMatch(message);
    expect({ line: failure.line, value }).toEqual({ line, value: undefined });
  });

  test.concurrent.for([
    '\nwhile true do end',
    '\nwhile true do pcall(function() while true do end end) end',
    '\nstring.find(("a"):rep(40), ("a*"):rep(40) .. "b")',
  ])('%j is stopped', async (source, { expect }) => {
    expect(await run(source)).toEqual({
      failure: { line: 2, message: expect.stringContaining('more than 1s'), transient: true },
    });
  });

  test('a good script does not queue behind a looping one', async () => {
    const order = [];
    const looping = Array.from({ length: 5 }, () => run('repeat until false').then(() => order.push('looping')));
    await run('return {}').then(() => order.push('good'));
    await Promise.all(looping);
    // In one queue for four threads it could not have started before two of them had ended.
    expect(order.indexOf('good')).toBeLessThan(2);
  });
});
