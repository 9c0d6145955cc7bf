import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { createElement } from 'react';
import { renderToString } from 'react-dom/server';
import { findBrowser } from '../../dist/esm/src/cli/browser.js';
import { fileFor } from '../../scripts/serve.js';
import { root } from '../../scripts/setup.js';
import { callInPage } from '../support/call-in-page.js';
import { BROWSERS, outputText, readyText, start } from './harness.js';

const node = (...args) =>
  promisify(execFile)(process.execPath, args, {
    cwd: root,
    env: { ...process.env, FIREFOX_BIN: findBrowser('firefox') },
  });
const inPage = (page, ...call) => callInPage(page, '/test/e2e/examples.page.js', ...call);

/** The examples that need only be opened, and what each says in the end. */
const PAGES = {
  chromium: [
    ['wrapper/', /^Ready: [1-9] faces$/],
    ['worker-pool/', /^Ready: \w+,hit,hit$/],
  ],
  firefox: [
    ['script-tag/', /^Ready: (\d+) values from wasm, then \1 from webgl$/],
    ['service-worker/', /^Ready$/],
    ['service-worker/app.html', /^Ready: \d+ values$/],
  ],
};

/** The scenarios that run in Firefox too. */
const DEPENDS_ON_ENGINE = /policy|extension/;

/** Each gets a new tab, and the server. */
const SCENARIOS = {
  async 'the camera loop is warm before permission is given, and links nothing'(page, site) {
    await page.evaluateOnNewDocument(() => {
      const permission = new Promise((resolve) => (window.grantCamera = resolve));
      navigator.mediaDevices.getUserMedia = () => permission;
    });
    await page.goto(`${site.url}/examples/camera/`);
    await outputText(page, /^Waiting for the camera/);
    const { value, programs } = await inPage(page, 'filmThreeFrames');
    assert.match(value, /^Ready: you look (?!undefined)\w+$/);
    assert.equal(programs, 0);
  },

  async 'transfer learning links nothing in fit, and learns'(page, site) {
    await page.goto(`${site.url}/examples/transfer-learning/`);
    await readyText(page);
    const { value, programs } = await inPage(page, 'clickUntil', '^Trained');
    const [first, last] = /from (\S+) to (\S+)/.exec(value).slice(1).map(Number);
    assert.ok(last < first, value);
    assert.equal(programs, 0);
  },

  // This is React's development build, in which StrictMode runs each effect twice. The production
  // build runs in package.test.js.
  async 'React leaves no tensor, whenever it unmounts'(page, site) {
    const entryPoints = [`${root}examples/react/main.tsx`];
    const { outputFiles } = await build({
      entryPoints,
      bundle: true,
      write: false,
      logLevel: 'error',
    });
    site.files['/react/main.js'] = outputFiles[0].text;
    const html = readFileSync(`${root}examples/react/index.html`, 'utf8');
    site.files['/react/index.html'] = html.replace('main.tsx', 'main.js');
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));

    const weights = '/models/human/emotion.bin';
    const holdNextDownload = () => new Promise((resolve) => (site.files[weights] = resolve));
    let download = holdNextDownload();
    await page.goto(`${site.url}/react/`);
    for (let mounts = 1; mounts <= 3; mounts++) {
      if (mounts > 1) await inPage(page, 'toggle');
      const response = await download;
      download = holdNextDownload();
      await inPage(page, 'toggle');
      response.end(await fileFor(weights));
    }
    delete site.files[weights];

    assert.ok((await inPage(page, 'mountUntilWarming')) > 0);
    await inPage(page, 'toggle');
    await readyText(page);
    const answer = await inPage(page, 'clickUntil', 'values');
    assert.deepEqual(answer, { value: 'Ready: 7 values', programs: 0 });
    await inPage(page, 'toggle');
    assert.deepEqual([await inPage(page, 'tensorsLeft'), errors], [0, []]);
  },

  async 'a worker warms under a policy that forbids eval'(page, site) {
    const script = `importScripts('/node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js', '/dist/tfjs-warmup.min.js');
    import('/test/support/scenarios.js').then(({ warmed }) => warmed({}, { cache: true })).then(postMessage, (error) => postMessage(error.stack));`;
    const headers = {
      'content-type': 'text/javascript',
      'content-security-policy': "default-src 'self'",
    };
    site.files['/strict.js'] = (response) => response.writeHead(200, headers).end(script);
    await page.goto(`${site.url}/test/support/blank.html`);
    const { late, report } = await page.evaluate(
      () =>
        new Promise(
          (resolve) => (new Worker('/strict.js').onmessage = ({ data }) => resolve(data)),
        ),
    );
    assert.deepEqual([late, report.backend, report.warnings], [0, 'webgl', []]);
  },

  // It comes last, since the extension writes into every later page.
  async 'the extension warms in the background, with no eval'(page, site, t) {
    const folder = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
    t.after(() => rmSync(folder, { recursive: true }));
    await node('examples/extension/assemble.js', folder);
    await page.browser().installExtension(folder);
    await page.goto(`${site.url}/test/support/blank.html`);
    assert.equal(await outputText(page, /./), 'Ready: 7 values on webgl');
  },
};

for (const browser of BROWSERS) {
  test(`${browser}: the examples`, async (t) => {
    const { site, profile } = await start(t, browser, {}, { extensions: true });
    const inNewTab = (name, run) =>
      t.test(name, { timeout: 180_000 }, async (subtest) => {
        const page = await (await profile.browser()).newPage();
        subtest.after(() => page.close());
        await run(page, site, subtest);
      });

    for (const [path, expected] of PAGES[browser]) {
      await inNewTab(path, async (page) => {
        await page.goto(`${site.url}/examples/${path}`, { timeout: 120_000 });
        assert.match(await readyText(page), expected);
      });
    }
    for (const [name, run] of Object.entries(SCENARIOS)) {
      if (browser === 'chromium' || DEPENDS_ON_ENGINE.test(name)) await inNewTab(name, run);
    }
  });
}

test('the React example passes a strict type check', () =>
  node('node_modules/typescript/bin/tsc', '--project', 'examples/react'));

test('the React example renders on a server, and makes no tensor there', async () => {
  const outfile = `${root}.cache/react-app.js`;
  const entryPoints = [`${root}examples/react/app.tsx`];
  await build({ entryPoints, outfile, bundle: true, format: 'esm', packages: 'external' });
  const { App } = await import(pathToFileURL(outfile));
  assert.match(renderToString(createElement(App)), /<progress [^>]*value="0"/);
  assert.equal(_tfengine.state.numTensors, 0);
});

test("cold against warm in a user's own Karma suite", async () => {
  const { stdout } = await node(
    'node_modules/karma/bin/karma',
    'start',
    'examples/karma/karma.conf.cjs',
  );
  assert.match(stdout, /"cold":.*"warm":[^]*TOTAL: 1 SUCCESS/);
});
