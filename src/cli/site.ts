import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ModelFiles } from './model.js';
import { readBytes } from './read.js';

export interface Site {
  url: string;
  /** Every file that was read to make it. */
  sources: URL[];
  close(): void;
}

/** The script builds of the project's TF.js: the whole package, or else its parts. */
function tfjsScripts(isGraph: boolean): URL[] {
  const requires = [join(process.cwd(), 'x.js'), import.meta.url].map((from) =>
    createRequire(from),
  );
  const parts = ['core', 'backend-webgl', isGraph ? 'converter' : 'layers'];
  const choices = [
    ['@tensorflow/tfjs/dist/tf.min.js'],
    parts.map((part) => `@tensorflow/tfjs-${part}/dist/tf-${part}.min.js`),
  ];
  for (const { resolve } of requires) {
    for (const files of choices) {
      try {
        return files.map((file) => pathToFileURL(resolve(file)));
      } catch {
        // It is not installed there, so the next choice is tried.
      }
    }
  }
  throw new Error('TF.js is not installed in this project. Run: npm install @tensorflow/tfjs');
}

/** Serves, on the loopback address, a page with TF.js, this library, and the model and nothing else. */
export async function serveModel({ json, isGraph, shards, sources }: ModelFiles): Promise<Site> {
  const files = new Map<string, string | Uint8Array>();
  const add = (bytes: Uint8Array): string => {
    const name = `file-${files.size}`;
    files.set(`/${name}`, bytes);
    return name;
  };
  const weightsManifest = json.weightsManifest?.map((group, index) => ({
    ...group,
    paths: shards[index].map(add),
  }));
  let page = '<!doctype html><meta charset="utf-8">';
  const library = new URL('../../../tfjs-warmup.min.js', import.meta.url);
  const scripts = [...tfjsScripts(isGraph), library];
  for (const script of scripts) {
    page += `<script src="${add(await readBytes(script))}"></script>`;
  }
  files.set('/', page).set('/model.json', JSON.stringify({ ...json, weightsManifest }));

  const server = createServer(({ url }, response) => {
    const body = files.get(url!);
    response.writeHead(
      body === undefined ? 404 : 200,
      url === '/' ? { 'content-type': 'text/html' } : {},
    );
    response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    url: `http://127.0.0.1:${port}/`,
    sources: [...sources, ...scripts],
    close: () => server.close().closeAllConnections(),
  };
}
