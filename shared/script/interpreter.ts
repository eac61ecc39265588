/** Runs scripts, each in a fresh Lua state. It cannot stop one, so it belongs in a worker that can be ended. */
import { LuaEngine, LuaEventMasks, LuaFactory, LuaLibraries, LuaReturn, type LuaWasm } from 'wasmoon';
import { asLua54, printWholeNumbersPlainly } from './dialect.ts';
import { SCRIPT_LIMITS, type ScriptFailure, type ScriptJob, type ScriptOutcome } from './job.ts';
import json from './lua/json.lua';
import library from './lua/library.lua';
import run from './lua/run.lua';

const LIBRARIES = [LuaLibraries.Base, LuaLibraries.String, LuaLibraries.Table, LuaLibraries.Math, LuaLibraries.Debug];
/** Of `currentline` in the C struct lua_Debug, with 32-bit pointers. */
const CURRENT_LINE_OFFSET = 24;
const MESSAGE_LENGTH = 400;

/** Our own Lua is loaded without line numbers, so every line that a hook or an error reports is the script's. */
const BOOT = `
  local function part(source, ...) return load(string.dump(assert(load(source)), true))(...) end
  local json = part([=====[${json}]=====], ${SCRIPT_LIMITS.textBytes}, ${SCRIPT_LIMITS.depth})
  steps = part([=====[${run}]=====], json, part([=====[${library}]=====]), ${SCRIPT_LIMITS.printedBytes})`;

function failureOf(text: string, lastLine: number): ScriptFailure {
  const [, line, cause = ''] = /^(?:\?:(?:-1|\?): )?(?:script:(\d+): )?([^]*)$/.exec(text) ?? [];
  const message =
    cause === 'not enough memory'
      ? `it used more than ${SCRIPT_LIMITS.memoryBytes / 2 ** 20} MiB of memory`
      : cause.replace(/\p{Cc}+/gu, ' ').slice(0, MESSAGE_LENGTH);
  return { message, line: Number(line ?? lastLine) || undefined };
}

export class Interpreter {
  readonly #lua: LuaWasm;
  readonly #lineHook: number;
  #line = 0;

  /** `onLine` is called as a script reaches each line. */
  static async load(wasmFile: string, onLine: (line: number) => void): Promise<Interpreter> {
    return new Interpreter(await new LuaFactory(wasmFile).getLuaModule(), onLine);
  }

  private constructor(lua: LuaWasm, onLine: (line: number) => void) {
    this.#lua = lua;
    printWholeNumbersPlainly(lua.module.HEAPU8);
    this.#lineHook = lua.module.addFunction((_state: number, debug: number) => {
      const line = lua.module.HEAP32[(debug + CURRENT_LINE_OFFSET) / 4] ?? 0;
      if (line <= 0) return;
      this.#line = line;
      onLine(line);
    }, 'vii');
  }

  run(job: ScriptJob): ScriptOutcome {
    const engine = new LuaEngine(this.#lua, { openStandardLibs: false, enableProxy: false, traceAllocations: true });
    const { address } = engine.global;
    for (const name of LIBRARIES) engine.global.loadLibrary(name);
    this.#lua.luaopen_utf8(address);
    this.#lua.lua_setglobal(address, 'utf8');
    engine.doStringSync(BOOT);
    const outcome = this.#runIn(engine, job);
    engine.global.close();
    return outcome;
  }

  #runIn({ global: state }: LuaEngine, { source, obj }: ScriptJob): ScriptOutcome {
    const step = (
      name: string,
      memoryBytes?: number,
      argument?: string,
    ): { text?: string; failure?: ScriptFailure } => {
      this.#line = 0;
      this.#lua.lua_settop(state.address, 0);
      this.#lua.lua_getglobal(state.address, 'steps');
      this.#lua.lua_getfield(state.address, -1, name);
      state.pushValue(argument);
      // Only inside the protected call: outside one, running out of memory would abort the interpreter.
      state.setMemoryMax(memoryBytes);
      const status: LuaReturn = this.#lua.lua_pcallk(state.address, 1, 1, 0, 0, null);
      state.setMemoryMax(undefined);
      const text = this.#lua.lua_tolstring(state.address, -1, null);
      return status === LuaReturn.Ok ? { text } : { failure: failureOf(text, this.#line) };
    };

    const { memoryBytes } = SCRIPT_LIMITS;
    const prepared = step('prepare', memoryBytes, JSON.stringify({ source: asLua54(source), obj }));
    if (prepared.failure) return { failure: prepared.failure };
    this.#lua.lua_sethook(state.address, this.#lineHook, LuaEventMasks.Line, 0);
    const ran = step('run', memoryBytes);
    this.#lua.lua_sethook(state.address, null, 0, 0);
    const seen = { read: step('read').text?.split('\n').filter(Boolean), printed: step('printed').text };
    if (ran.failure) return { ...seen, failure: ran.failure };
    const { text = 'null', failure } = step('result', memoryBytes);
    if (failure) return { ...seen, failure: { message: `cannot use what it returned: ${failure.message}` } };
    return { ...seen, value: JSON.parse(text) };
  }
}
