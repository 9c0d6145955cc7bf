// Serves the checkout, and the pretrained models in node_modules, on the loopback address.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { extname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { root } from './setup.js';

const TYPES = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.css': 'text/css',
  '.json': 'application/json',
  '.wasm': 'application/wasm',
  '.jpg': 'image/jpeg',
};
const FOLDERS = [
  ['/models/human/', 'node_modules/@vladmandic/human/models'],
  ['/models/selfie/', 'node_modules/human-2/models'],
  ['/models/face-api/', 'node_modules/@vladmandic/face-api/model'],
  ['/models/esrgan/', 'node_modules/@upscalerjs/esrgan-slim/models/x2'],
  ['/photos/', 'node_modules/@vladmandic/face-api/demo'],
  ...['dist', 'examples', 'test', 'node_modules'].map((name) => [`/${name}/`, name]),
];

/** nsfwjs ships its model as scripts. */
function mobilenetFile(name) {
  const script = (file) =>
    createRequire(import.meta.url)(
      `${root}node_modules/nsfwjs/dist/models/mobilenet_v2/${file}.min.js`,
    );
  if (name === 'model.json') return Buffer.from(JSON.stringify(script('model')));
  return name === 'group1-shard1of1' ? Buffer.from(script(name), 'base64') : undefined;
}

export async function fileFor(path) {
  if (path.includes('..')) return undefined;
  if (path.startsWith('/models/mobilenet/')) return mobilenetFile(path.split('/').pop());
  const [prefix, folder] = FOLDERS.find(([start]) => path.startsWith(start)) ?? [];
  return prefix && readFile(join(root, folder, path.slice(prefix.length))).catch(() => undefined);
}

/**
 * A request handler. `site.files` adds files by path, each as its content or as a function that
 * answers. `site.requests` lists what was asked for, and `site.headers` go with every file. With
 * `site.bytesPerSecond`, the models share one slow line, as do the files that `site.alsoSlow` matches,
 * which count as gzipped.
 */
export function handler(site = {}) {
  let lineFreeAt = 0;
  return async (request, response, next = () => response.writeHead(404).end()) => {
    const path = new URL(request.url, 'http://localhost').pathname.replace(/\/$/, '/index.html');
    site.requests?.push(path);
    const found = site.files?.[path] ?? (await fileFor(path));
    if (found === undefined) return next();
    if (typeof found === 'function') return found(response, request);
    const body = Buffer.from(found);
    response.writeHead(200, {
      'content-type': TYPES[extname(path)] ?? 'application/octet-stream',
      'content-length': body.length,
      'cache-control': 'no-store',
      ...site.headers,
    });
    const isModel = path.startsWith('/models/');
    if (site.bytesPerSecond && (isModel || site.alsoSlow?.test(path))) {
      const start = Math.max(performance.now(), lineFreeAt);
      const { length } = isModel ? body : gzipSync(body);
      lineFreeAt = start + (1000 * length) / site.bytesPerSecond;
      await sleep(lineFreeAt - performance.now());
    }
    response.end(body);
  };
}

export async function serve({ port = 0, ...options } = {}) {
  const site = { files: {}, requests: [], ...options };
  const server = createServer(handler(site)).listen(port, '127.0.0.1');
  await once(server, 'listening');
  site.url = `http://127.0.0.1:${server.address().port}`;
  site.close = () => {
    server.close();
    server.closeAllConnections();
  };
  return site;
}
