import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';

/**
 * Karma middleware through which browsers and runs share stock TF.js's results, as files in
 * `folder`. Without a folder nothing is kept. The page's half is test/support/references.js.
 */
export const referenceStore = (folder) => async (request, response, next) => {
  const [, name] = /^\/references\/([\w-]+)$/.exec(request.url) ?? [];
  if (!name) return next();
  const file = folder && join(folder, `${name}.json`);
  let body = 'null';
  if (file && request.method === 'PUT') {
    // The other browser must never read half a file.
    await writeFile(`${file}.${process.pid}`, await buffer(request));
    await rename(`${file}.${process.pid}`, file);
  } else if (file) {
    body = await readFile(file).catch(() => body);
  }
  response.writeHead(200, { 'cache-control': 'no-store' }).end(body);
};
