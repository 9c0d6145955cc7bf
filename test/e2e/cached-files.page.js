// The half of cached-files.test.js that runs in the page.
import { ask } from '../support/visit.page.js';

export { ask, register } from '../support/visit.page.js';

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
  return Object.fromEntries(names.map((name, index) => [name, texts[index] ?? undefined]));
}

/** How many files of `folder` take up room, in any cache. */
export async function stored(folder) {
  const keysOf = async (name) => (await caches.open(name)).keys();
  const requests = await Promise.all((await caches.keys()).map(keysOf));
  return requests.flat().filter(({ url }) => url.includes(folder)).length;
}

/** Puts a fixture's entries in the caches, with this origin in the place of the one that made it. */
export async function restoreCaches(fixture) {
  for (const [name, entries] of Object.entries(fixture)) {
    const cache = await caches.open(name);
    const here = (text) => text.replaceAll('https://site.example', location.origin);
    for (const { url, headers, body } of entries) {
      await cache.put(here(url), new Response(here(body), { headers }));
    }
  }
}

const frames = new Map();

/** Opens a frame, which to the service worker is a page of its own. */
export async function openPage(name) {
  const frame = Object.assign(document.createElement('iframe'), {
    src: '/test/support/blank.html',
  });
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  frames.set(name, frame);
}

export function closePage(name) {
  frames.get(name).remove();
  frames.delete(name);
}

/** What such a page gets for a URL. The text is null if the request fails. */
export async function get(name, url, init) {
  try {
    const response = await frames.get(name).contentWindow.fetch(url, init);
    return { status: response.status, text: await response.text() };
  } catch {
    return { text: null };
  }
}

/** As the usual `activate` handler does. Gives the names. */
export async function deleteCaches() {
  const names = await caches.keys();
  for (const name of names) await caches.delete(name);
  return names.sort();
}
