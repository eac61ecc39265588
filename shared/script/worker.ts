/** The entry of a worker thread. It sends one message when it is ready, and then an outcome for each job. */
import { join } from 'node:path';
import { parentPort, workerData } from 'node:worker_threads';
import { Interpreter } from './interpreter.ts';
import { PROGRESS, type ScriptJob } from './job.ts';

const progress = workerData as Int32Array;

void Interpreter.load(join(import.meta.dirname, 'glue.wasm'), (line) => {
  progress[PROGRESS.line] = line;
}).then((interpreter) => {
  // WebAssembly is compiled as it is first used, which must not come out of the first script's time.
  interpreter.run({ source: 'return json.decode(json.encode(obj))', obj: { list: [1, 'a'] } });
  parentPort?.on('message', (job: ScriptJob) => {
    const outcome = interpreter.run(job);
    Atomics.store(progress, PROGRESS.busy, 0);
    parentPort?.postMessage(outcome);
  });
  parentPort?.postMessage('ready');
});
