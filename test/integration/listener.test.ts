import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { Listener } from '../../webhook/http/listener.ts';

const host = '127.0.0.1';

async function echoing() {
  const arrivals = new EventTarget();
  const listener = Listener.plain((request, response) => {
    arrivals.dispatchEvent(new Event('request'));
    text(request).then(
      (body) => response.end(body),
      () => {},
    );
  });
  onTestFinished(() => listener.close());
  return { listener, arrivals, port: await listener.listen({ host, port: 0 }, '--port') };
}

test('closing waits for the request under way, and not for idle connections', async () => {
  const { listener, arrivals, port } = await echoing();
  const idle = connect(port, host);
  idle.write('GET / HTTP/1.1\r\nHost: a\r\n\r\n');
  await once(idle, 'data');
  const busy = connect(port, host);
  busy.write('POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nab');
  await once(arrivals, 'request');

  const closed = listener.close();
  await once(idle, 'close');
  busy.write('cd');
  expect(await text(busy)).toMatch(/^HTTP\/1.1 200.*abcd$/s);
  await closed;
});

test('while draining it answers, and tells the client to hang up', async () => {
  const { listener, port } = await echoing();
  listener.drain();
  const response = await fetch(`http://${host}:${port}`);
  expect([response.status, response.headers.get('connection')]).toEqual([200, 'close']);
});

test('a client that stalls in its headers or its body is sent away', async () => {
  const { port } = await echoing();
  const stalled = ['POST / HTTP/1.1\r\n', 'POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nab'].map((start) => {
    const socket = connect(port, host);
    socket.write(start);
    return text(socket);
  });
  for (const answer of await Promise.all(stalled)) expect(answer).toMatch(/^HTTP\/1.1 408/);
});

test('a port in use is reported with the flag that sets it', async () => {
  const { port } = await echoing();
  await expect(Listener.plain(() => {}).listen({ host, port }, '--health-port')).rejects.toThrow(
    /in use.*--health-port/,
  );
});
