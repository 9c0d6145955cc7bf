importScripts('/dist/tfjs-warmup-sw.min.js');
const { prewarm, serveCached } = tfWarmupSw;

// Made by: npx tfjs-warmup record facemesh.json -o facemesh.warmup.json
const job = { manifest: 'facemesh.warmup.json', files: ['/models/human/facemesh.json'] };

self.addEventListener('install', (event) => event.waitUntil(prewarm(job)));

// A page's message resumes a job that ran out of time. A finished one costs next to nothing.
self.addEventListener('message', (event) => event.waitUntil(prewarm(job)));

self.addEventListener('fetch', (event) => {
  if (event.request.url.includes('/models/')) event.respondWith(serveCached(event));
});
