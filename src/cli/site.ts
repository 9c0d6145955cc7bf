import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { decodeJson } from '../../cache/load.js';
import { messageOf } from '../../warmup/error.js';
import { readBytes } from './read.js';

interface ModelJson {
  modelTopology?: { node?: unknown };
  weightsManifest?: { paths: string[] }[];
}

export interface Site {
  url: string;
  isGraph: boolean;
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

async function readModel(url: URL): Promise<ModelJson> {
  const bytes = await readBytes(url);
  try {
    const json = decodeJson(bytes) as ModelJson | null;
    if (json?.modelTopology) return json;
    throw new Error('it has no modelTopology');
  } catch (cause) {
    throw new Error(`${url} is not a TF.js model.json: ${messageOf(cause)}.`, { cause });
  }
}

/** Serves, on the loopback address, a page with TF.js, this library, and the model and nothing else. */
export async function serveModel(modelUrl: URL): Promise<Site> {
  const json = await readModel(modelUrl);
  const isGraph = !!json.modelTopology!.node;
  const files = new Map<string, string | Uint8Array>();
  const add = async (url: URL): Promise<string> => {
    const name = `file-${files.size}`;
    files.set(`/${name}`, await readBytes(url));
    return name;
  };
  for (const { paths } of json.weightsManifest ?? []) {
    for (const [index, path] of paths.entries()) {
      paths[index] = await add(new URL(path + modelUrl.search, modelUrl));
    }
  }
  let page = '<!doctype html><meta charset="utf-8">';
  const library = new URL('../../../tfjs-warmup.min.js', import.meta.url);
  for (const script of [...tfjsScripts(isGraph), library]) {
    page += `<script src="${await add(script)}"></script>`;
  }
  files.set('/', page).set('/model.json', JSON.stringify(json));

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
    isGraph,
    close: () => server.close().closeAllConnections(),
  };
}
