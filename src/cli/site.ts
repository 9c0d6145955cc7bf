// The temporary web server from which the browser loads all that a recording needs.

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
  /** The model files and scripts that the site serves, which `-o` must not overwrite. */
  sources: URL[];
  close(): void;
}

/** The script builds of the project's TF.js: the whole package, or else its parts. */
function tfjsScripts(backend: string, model?: ModelFiles, app?: AppFiles): URL[] {
  const requires = [join(process.cwd(), 'x.js'), import.meta.url].map((from) =>
    createRequire(from),
  );
  const loaders = model
    ? [[model.isGraph ? 'converter' : 'layers']]
    : [['converter'], ['layers'], []];
  // A module may load models of either kind, so it gets both loaders where both are installed.
  if (app) loaders.unshift(['converter', 'layers']);
  const fileOf = (part: string): string => `@tensorflow/tfjs-${part}/dist/tf-${part}.min.js`;
  // The whole package has the WebGL backend, and not WebGPU's.
  const choices = [
    [
      '@tensorflow/tfjs/dist/tf.min.js',
      ...(backend === 'webgl' ? [] : [fileOf(`backend-${backend}`)]),
    ],
    ...loaders.map((parts) => ['core', `backend-${backend}`, ...parts].map(fileOf)),
  ];
  for (const { resolve } of requires) {
    for (const files of choices) {
      try {
        return files.map((file) => pathToFileURL(resolve(file)));
      } catch {
        // A package of this choice is not installed, so the next choice is tried.
      }
    }
  }
  const [what, more] =
    backend === 'webgl'
      ? ['TF.js', '']
      : ["TF.js's WebGPU backend", ' @tensorflow/tfjs-backend-webgpu'];
  throw new Error(
    `${what} is not installed in this project. Run: npm install @tensorflow/tfjs${more}`,
  );
}

/** Serves, on the loopback address, a page with TF.js and this library, the model, and the app's files. */
export async function serveSite(
  backend: string,
  model?: ModelFiles,
  app?: AppFiles,
): Promise<Site> {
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
  const scripts = [...tfjsScripts(backend, model, app), library];
  for (const script of scripts) {
    page += `<script src="/${add(await readBytes(script))}"></script>`;
  }
  // The page is served from the module's folder, so that relative URLs reach the files beside the
  // module.
  const home = app?.folderPath ?? '/';

  const server = createServer(async ({ url = '', headers }, response) => {
    if (url === home) {
      const cookie = app && { 'set-cookie': `${app.cookie}; Path=/; HttpOnly; SameSite=Strict` };
      return response.writeHead(200, { 'content-type': 'text/html', ...cookie }).end(page);
    }
    const own = files.get(url);
    const { body, type } =
      own === undefined
        ? ((await app?.read(url, headers.cookie)) ?? {})
        : { body: own, type: undefined };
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
