/** Calls on objects in the sandbox's host process, over a socket in its private folder. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Json } from './kinds.ts';

export type Remote<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};

export async function serveObjects(socketPath: string, objects: Json): Promise<Server> {
  const call = async (incoming: IncomingMessage): Promise<unknown> => {
    const { name, method, args } = (await json(incoming)) as Json;
    if (!objects[name]) throw new Error(`This sandbox has no ${name}`);
    // JSON turned each undefined argument into null.
    return objects[name][method](...args.map((argument: unknown) => argument ?? undefined));
  };
  const server = createServer((incoming, response) => {
    call(incoming).then(
      (result) => response.end(JSON.stringify({ result })),
      (error: Error) => response.end(JSON.stringify({ error: error.message })),
    );
  });
  await once(server.listen(socketPath), 'listening');
  return server;
}

export function remoteObject<T>(socketPath: string, name: string): Remote<T> {
  const call = async (method: string, args: unknown[]): Promise<unknown> => {
    const outgoing = request({ socketPath, method: 'POST', agent: false }).end(JSON.stringify({ name, method, args }));
    const [response] = await once(outgoing, 'response');
    const { result, error } = (await json(response)) as Json;
    if (error !== undefined) throw new Error(error);
    return result;
  };
  return new Proxy({} as Remote<T>, {
    get: (_, method) =>
      typeof method === 'symbol' || method === 'then' ? undefined : (...args: unknown[]) => call(method, args),
  });
}
