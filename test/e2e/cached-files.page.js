// The half of cached-files.test.js that runs in the page.
import { ask } from '../support/visit.page.js';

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

/** What the worker answers for these files. */
export async function served(folder, names) {
  const texts = await ask(names.map((name) => folder + name));
  return Object.fromEntries(names.map((name, index) => [name, texts[index]]));
}

/** How many files of `folder` take up room, in any cache. */
export async function stored(folder) {
  const keysOf = async (name) => (await caches.open(name)).keys();
  const requests = await Promise.all((await caches.keys()).map(keysOf));
  return requests.flat().filter(({ url }) => url.includes(folder)).length;
}

/** As the usual `activate` handler does. Gives the names. */
export async function deleteCaches() {
  const names = await caches.keys();
  for (const name of names) await caches.delete(name);
  return names.sort();
}
