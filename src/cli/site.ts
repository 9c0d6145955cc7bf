import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { AppFiles } from './app-files.js';
import type { ModelFiles } from './model.js';
import { readBytes } from './read.js';

export interface Site {
  url: string;
  /** Every file that was read to make it. */
  sources: URL[];
  close(): void;
}

/** The script builds of the project's TF.js: the whole package, or else its parts. */
function tfjsScripts(model?: ModelFiles, app?: AppFiles): URL[] {
  const requires = [join(process.cwd(), 'x.js'), import.meta.url].map((from) =>
    createRequire(from),
  );
  const loaders = model
    ? [[model.isGraph ? 'converter' : 'layers']]
    : [['converter'], ['layers'], []];
  // A module may load models of either kind, so it gets both loaders where both are installed.
  if (app) loaders.unshift(['converter', 'layers']);
  const choices = [
    ['@tensorflow/tfjs/dist/tf.min.js'],
    ...loaders.map((parts) =>
      ['core', 'backend-webgl', ...parts].map(
        (part) => `@tensorflow/tfjs-${part}/dist/tf-${part}.min.js`,
      ),
    ),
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

/** Serves, on the loopback address, a page with TF.js and this library, the model, and the app's files. */
export async function serveSite(model?: ModelFiles, app?: AppFiles): Promise<Site> {
  const files = new Map<string, string | Uint8Array>();
  const add = (bytes: Uint8Array): string => {
    const name = `file-${files.size}`;
    files.set(`/${name}`, bytes);
    return name;
  };
  if (model) {
    const weightsManifest = model.json.weightsManifest?.map((group, index) => ({
      ...group,
      paths: model.shards[index].map(add),
    }));
    files.set('/model.json', JSON.stringify({ ...model.json, weightsManifest }));
  }
  let page = '<!doctype html><meta charset="utf-8">';
  const library = new URL('../../../tfjs-warmup.min.js', import.meta.url);
  const scripts = [...tfjsScripts(model, app), library];
  for (const script of scripts) {
    page += `<script src="/${add(await readBytes(script))}"></script>`;
  }
  // The page lies beside the module, so that the module's relative URLs lead to its neighbours.
  const home = app?.folderPath ?? '/';

  const server = createServer(async ({ url = '' }, response) => {
    if (url === home) return response.writeHead(200, { 'content-type': 'text/html' }).end(page);
    const { body, type } = (await app?.read(url)) ?? { body: files.get(url) };
    response.writeHead(body === undefined ? 404 : 200, type ? { 'content-type': type } : {});
    response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    url: `http://127.0.0.1:${port}${home}`,
    sources: [...(model?.sources ?? []), ...scripts],
    close: () => server.close().closeAllConnections(),
  };
}
