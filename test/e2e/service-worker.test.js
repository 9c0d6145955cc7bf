import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { build } from 'vite';
import { root } from '../../scripts/setup.js';
import { workerScript } from '../support/service-worker.js';
import { BROWSERS, start } from './harness.js';

const MODEL = '/models/human/facemesh.json';
const manifest = '/examples/service-worker/facemesh.warmup.json';
const total = JSON.parse(readFileSync(root + manifest)).programs.length;
const codes = ({ warnings }) => warnings.map(({ code }) => code);
const modelRequests = (site) => site.requests.filter((path) => path.startsWith('/models/'));

async function withWorker(t, browser, script, options) {
  const app = await start(t, browser);
  app.site.files['/sw.js'] = script;
  const call = await app.tab();
  await call('register', '/sw.js', options);
  return { ...app, call };
}

for (const browser of BROWSERS) {
  test(`${browser}: install prewarms once, and the model then loads with the server stopped`, async (t) => {
    const install = { manifest, files: [MODEL] };
    const { site, tab, call } = await withWorker(t, browser, workerScript({ install }));
    assert.deepEqual((await call('ask', install)).programs, {
      total,
      compiled: 0,
      reused: total,
      failed: 0,
    });

    const app = await tab();
    await app('visit', { key: 'small' });
    // The server gives no validators, so the first call compares a second copy, and the second call a third.
    const thrice = [MODEL, '/models/human/facemesh.bin'].flatMap((path) => Array(3).fill(path));
    assert.deepEqual(modelRequests(site).sort(), thrice.sort());
    site.close();
    assert.equal(await app('loadOnly', 'facemesh'), 1);
    const stored = await app('ask', { key: 'small' });
    const { programs } = await app('exportManifest', 'small');
    const recipes = programs.flatMap((program) => program.recipes ?? []);
    assert.deepEqual(
      [stored.programs.total, stored.specialised],
      [programs.length, recipes.length],
    );
    assert.ok(recipes.length > 2);
    assert.equal(stored.programs.compiled + stored.programs.reused, stored.programs.total);
  });

  test(`${browser}: a module worker resumes, shares work between tabs, and survives bad jobs`, async (t) => {
    const install = { manifest: '/none.json', files: ['/models/none/model.json'] };
    // Time runs out at the fourth link of the first job that has a budget of 77 s.
    const before = `const { timeout } = AbortSignal, { linkProgram } = WebGL2RenderingContext.prototype;
      const budget = new AbortController(); let links = 0;
      AbortSignal.timeout = (ms) => (ms === 77000 ? budget.signal : timeout.call(AbortSignal, ms));
      WebGL2RenderingContext.prototype.linkProgram = function (program) {
        if (++links === 4) budget.abort();
        linkProgram.call(this, program);
      };`;
    const { site, tab, call } = await withWorker(
      t,
      browser,
      workerScript({ install, before, type: 'module' }),
      { type: 'module' },
    );
    assert.deepEqual(codes(await call('ask', install)).sort(), ['FILE_FAILED', 'INVALID_MANIFEST']);
    assert.equal((await call('ask', { files: 'model.json' })).code, 'INVALID_OPTION');

    const old = JSON.parse(readFileSync(root + manifest));
    const renewed = JSON.stringify({ ...old, programs: old.programs.slice(0, 1) });
    delete old.environment.shaderRevision;
    site.files['/shipped.json'] = JSON.stringify(old);
    const stale = await call('ask', { manifest: '/shipped.json' });
    assert.deepEqual([stale.finished, stale.programs.total, codes(stale)], [true, 0, []]);

    const cut = await call('ask', { manifest, timeoutMs: 77_000 });
    assert.deepEqual(
      [cut.finished, cut.programs.compiled, codes(cut)],
      [false, 3, ['OUT_OF_TIME']],
    );
    const reports = await Promise.all([call, await tab()].map((each) => each('ask', { manifest })));
    assert.deepEqual(reports.map(({ programs }) => programs.compiled).sort(), [0, total - 3]);

    site.files['/shipped.json'] = renewed;
    assert.equal((await call('ask', { manifest: '/shipped.json' })).programs.total, 1);
  });
}

test('general programs are linked last, and a link that blocks is followed by a rest', async (t) => {
  const before = `const { shaderSource } = WebGL2RenderingContext.prototype, log = [], { setTimeout: later } = self;
    let skipped = 0; const now = performance.now.bind(performance);
    performance.now = () => now() + skipped;
    WebGL2RenderingContext.prototype.shaderSource = function (shader, text) {
      if (text.includes('tfjs-warmup')) log.push(text.includes('specialised') ? 's' : 'g'), (skipped += 5000);
      shaderSource.call(this, shader, text);
    };
    self.setTimeout = (work, ms) => later(work, ms === 500 ? (log.push('-'), 0) : ms);
    self.addEventListener('message', (event) => {
      if (event.data === 'log') event.stopImmediatePropagation(), event.ports[0].postMessage(log.join(''));
    });`;
  const { call } = await withWorker(t, 'chromium', workerScript({ before }));
  const whole = JSON.parse(readFileSync(root + manifest));
  const programs = whole.programs
    .slice(0, 2)
    .map((it) => ({ ...it, recipes: it.recipes.slice(0, 1) }));
  await call('ask', { manifest: { ...whole, programs } });
  assert.equal(await call('ask', 'log'), 'g-g-s-s-g-g-');
});

test('a browser that is too old gets a warning, and the worker installs', async (t) => {
  const install = { manifest, files: [MODEL] };
  const script = workerScript({ install, before: 'delete AbortSignal.timeout;' });
  const { call } = await withWorker(t, 'chromium', script);
  const report = await call('ask', install);
  assert.deepEqual([report.finished, codes(report)], [false, ['OLD_BROWSER']]);
});

test('a replay counts for a day, on one full version of the browser', async (t) => {
  // A job's key sets the worker's clock and version.
  const before = `let hours = 0, version = ''; const { now } = Date;
    Date.now = () => now() + hours * 3600000;
    navigator.userAgentData.constructor.prototype.getHighEntropyValues = async ([hint]) => ({ [hint]: version });
    self.addEventListener('message', ({ data }) => ([hours, version] = JSON.parse(data.key)));`;
  const { call } = await withWorker(t, 'chromium', workerScript({ before }));
  const whole = JSON.parse(readFileSync(root + manifest));
  const job = { manifest: { ...whole, programs: whole.programs.slice(0, 1) } };
  const compiled = [];
  for (const key of ['[0,"1.0"]', '[23,"1.0"]', '[23,"1.1"]', '[25,"1.1"]', '[48,"1.1"]']) {
    compiled.push((await call('ask', { ...job, key })).programs.compiled);
  }
  assert.deepEqual(compiled, [1, 0, 1, 0, 1]);
});

test('under Workbox, and with no WebGL, it still caches and serves the files', async (t) => {
  const source = `import { registerRoute } from 'workbox-routing';
    import { prewarm, serveCached } from 'tfjs-warmup/sw';
    self.OffscreenCanvas = undefined;
    registerRoute(/\\/models\\//, serveCached);
    self.onmessage = (event) => event.waitUntil(prewarm(event.data).then((report) => event.ports[0].postMessage(report)));`;
  const entry = `${root}worker-entry.js`;
  const { output } = await build({
    root,
    logLevel: 'error',
    plugins: [
      {
        name: 'entry',
        resolveId: (id) => (id === entry ? id : null),
        load: (id) => (id === entry ? source : null),
      },
    ],
    build: { write: false, rollupOptions: { input: entry } },
  });
  const { site, tab, call } = await withWorker(t, 'chromium', output[0].code);
  const report = await call('ask', { manifest, files: [MODEL] });
  assert.deepEqual([codes(report), report.files.length], [['NO_WEBGL'], 2]);
  await (
    await tab()
  )('loadOnly', 'facemesh');
  assert.equal(modelRequests(site).length, 4);
});
