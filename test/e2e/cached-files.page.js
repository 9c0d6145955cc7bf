// The half of cached-files.test.js that runs in the page.
export { ask, register } from '../support/visit.page.js';

/** The text of each file that would be served from `folder`, by name. */
export async function cached(folder) {
  const cache = await caches.open('tfjs-warmup');
  const files = {};
  for (const { url } of await cache.keys()) {
    if (url.includes(folder)) files[url.split(folder)[1]] = await (await cache.match(url)).text();
  }
  return files;
}

/** Caches files as the first release did: as they came, with no check. */
export async function plant(folder, files) {
  const cache = await caches.open('tfjs-warmup');
  for (const [name, text] of Object.entries(files)) {
    await cache.put(folder + name, new Response(text));
  }
}
