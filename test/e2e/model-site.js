// A site with a tiny model, and a service worker whose storage can be made to fail.
import { callInPage } from '../support/call-in-page.js';
import { workerScript } from '../support/service-worker.js';
import { start } from './harness.js';

export const codes = ({ warnings }) => warnings.map(({ code }) => code);

export const weights = [
  { name: 'a', shape: [2], dtype: 'float32' },
  { name: 'b', shape: [2, 2], dtype: 'float32', quantization: { dtype: 'float16' } },
];
export const FILES = {
  'net.json': JSON.stringify({ weightsManifest: [{ paths: ['1.bin', '2.bin'], weights }] }),
  '1.bin': 'ten bytes.',
  '2.bin': 'and 6.',
};
export const PAGE = '<!doctype html><title>Sign in</title>';
export const answer = (status, headers, body) => (response) =>
  response.writeHead(status, headers).end(body);

export const NEW_FILES = {
  'net.json': `${FILES['net.json']} `,
  '1.bin': 'TEN BYTES.',
  '2.bin': 'AND 6.',
};

/** Puts the model on the site under a folder of its own. */
export function publish(site, name, files = FILES, headers) {
  const folder = `/models/${name.replaceAll(' ', '-')}/`;
  for (const [file, text] of Object.entries(files)) {
    site.files[folder + file] = headers
      ? answer(200, { ...headers, 'cache-control': 'no-store' }, text)
      : text;
  }
  return { folder, job: { files: [`${folder}net.json`] } };
}

/**
 * A job's key sets a fault: a later date, or after some writes a full disk, or a worker that writes no more.
 * A message that is a list asks for the files that it names, on behalf of no page.
 */
const FAULTY_WORKER = `let fault, left; const { now } = Date;
  Date.now = () => now() + (fault === 'days' ? left * 86400000 : 0);
  for (const name of ['put', 'delete']) {
    const write = Cache.prototype[name];
    Cache.prototype[name] = async function (...args) {
      if (fault === 'stop' && left-- <= 0) throw new Error('stopped');
      if (fault === 'quota' && name === 'put' && left-- <= 0) throw new DOMException('full', 'QuotaExceededError');
      return write.apply(this, args);
    };
  }
  self.addEventListener('message', async (event) => {
    if (!Array.isArray(event.data)) return void ([fault, left] = event.data.key?.split(' after ') ?? []);
    event.stopImmediatePropagation();
    if (fault === 'stop') fault = undefined;
    const read = (url) => serveCached({ request: new Request(url, { cache: 'no-cache' }) }).then((it) => it.text(), () => null);
    event.ports[0].postMessage(await Promise.all(event.data.map(read)));
  });`;

/** Opens a page, and registers the worker. `call` calls the exports of cached-files.page.js there. */
export async function startSite(t, browser, before = '') {
  const { site, profile } = await start(t, browser);
  site.files['/login.html'] = PAGE;
  site.files['/sw.js'] = workerScript({ before: FAULTY_WORKER + before });
  const page = await profile.open(`${site.url}/test/support/no-tf.html`);
  const call = (...args) => callInPage(page, '/test/e2e/cached-files.page.js', ...args);
  await call('register', '/sw.js');

  /** Runs `work` while the server drops every request for a model. */
  async function offline(work) {
    const { files } = site;
    const drop = (response) => response.destroy();
    site.files = new Proxy(files, {
      get: (_, path) => (path.startsWith('/models/') ? drop : files[path]),
    });
    return work().finally(() => (site.files = files));
  }
  /** The text of each of a folder's files that a new page would get offline. */
  const cached = (folder, names = Object.keys(FILES)) =>
    offline(() => call('served', folder, names));
  return { site, page, call, offline, cached };
}
