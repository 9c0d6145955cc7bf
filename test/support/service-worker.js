const LOADERS = {
  classic: `importScripts('/dist/tfjs-warmup-sw.min.js'); const { prewarm, serveCached } = tfWarmupSw;`,
  module: `import { prewarm, serveCached } from '/dist/tfjs-warmup-sw.min.mjs';`,
};

/** The text of a worker that prewarms `install` when it installs, and any job that it is sent. */
export function workerScript({ install = {}, type = 'classic', before = '' } = {}) {
  return `${LOADERS[type]}
${before}
self.addEventListener('install', (event) => event.waitUntil(prewarm(${JSON.stringify(install)})));
self.addEventListener('message', (event) =>
  event.waitUntil(prewarm(event.data).catch(({ code }) => ({ code })).then((report) => event.ports[0].postMessage(report))));
self.addEventListener('fetch', (event) => event.request.url.includes('/models/') && event.respondWith(serveCached(event)));`;
}
