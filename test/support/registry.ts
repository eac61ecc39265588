/** An npm registry on loopback that knows only the lockfile's packages. npm takes their tarballs from its cache, by hash. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Json } from '../sandbox/kinds.ts';
import { projectRoot } from '../sandbox/programs.ts';

export async function startRegistry(): Promise<{ url: string; stop: () => void }> {
  const packages: [string, Json][] = Object.entries(
    JSON.parse(readFileSync(join(projectRoot, 'package-lock.json'), 'utf8')).packages,
  );
  const server = createServer((request, response) => {
    const name = decodeURIComponent(request.url ?? '').slice(1);
    const versions = packages
      .filter(([path]) => path.endsWith(`node_modules/${name}`))
      .map(([, { integrity, dev: _dev, optional: _optional, peer: _peer, ...manifest }]) => [
        manifest.version,
        {
          ...manifest,
          name,
          dist: { integrity, tarball: `${url}/not-in-the-npm-cache/${name}-${manifest.version}.tgz` },
        },
      ]);
    response.writeHead(versions.length > 0 ? 200 : 404, {
      'content-type': 'application/json',
      'cache-control': 'no-store',
    });
    response.end(JSON.stringify({ name, 'dist-tags': {}, versions: Object.fromEntries(versions) }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, stop: () => server.close().closeAllConnections() };
}
