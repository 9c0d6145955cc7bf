importScripts('/dist/tfjs-warmup-sw.min.js');
const { CACHE_NAMES, prewarm, serveCached } = tfWarmupSw;

// Made by: npx tfjs-warmup record facemesh.json -o facemesh.warmup.json
const job = { manifest: 'facemesh.warmup.json', files: ['/models/human/facemesh.json'] };

self.addEventListener('install', (event) => event.waitUntil(prewarm(job)));

// The usual clean-up of old caches must keep ours.
const KEPT = ['app-v1', ...CACHE_NAMES];
self.addEventListener('activate', (event) => {
  const unknown = caches.keys().then((names) => names.filter((name) => !KEPT.includes(name)));
  event.waitUntil(unknown.then((names) => Promise.all(names.map((name) => caches.delete(name)))));
});

// A page's message resumes a job that ran out of time, and looks for a new model.
self.addEventListener('message', (event) => {
  if (event.data === 'prewarm') event.waitUntil(prewarm(job));
});

self.addEventListener('fetch', (event) => {
  if (event.request.url.includes('/models/')) event.respondWith(serveCached(event));
});
