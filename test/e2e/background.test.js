// The two background examples, built with Vite.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { build } from 'vite';
import { root } from '../../scripts/setup.js';
import { callInPage } from '../support/call-in-page.js';
import { SPECIALISED } from '../support/spy.js';
import { outputText, start } from './harness.js';

/** Goes before each built script, and tells the page of every link that a frame may wait for, in a worker too. */
const SPY = `{ const { prototype } = WebGL2RenderingContext, { linkProgram } = prototype;
  const channel = new BroadcastChannel('links');
  prototype.linkProgram = function (program) {
    const texts = this.getAttachedShaders(program).map((shader) => this.getShaderSource(shader));
    if (!texts.join().includes('${SPECIALISED}')) channel.postMessage(0);
    linkProgram.call(this, program);
  }; }\n`;

// Reading TF.js's thousand modules and shaking them takes most of a build. package.test.js does so once.
const alias = {
  'tfjs-warmup': `${root}dist/esm/src/index.js`,
  '@tensorflow/tfjs': `${root}node_modules/@tensorflow/tfjs/dist/tf.fesm.min.js`,
};
const rollupOptions = { treeshake: false };

async function built(name) {
  const { output } = await build({
    root: `${root}examples/${name}`,
    base: './',
    logLevel: 'error',
    resolve: { alias },
    worker: { format: 'es', rollupOptions },
    build: { write: false, minify: false, reportCompressedSize: false, rollupOptions },
  });
  const files = output.map(({ fileName, code, source = code }) => [
    `/${name}/${fileName}`,
    fileName.endsWith('.js') ? SPY + source : source,
  ]);
  return Object.fromEntries(files);
}

for (const [name, browser] of [
  ['background', 'firefox'],
  ['background-worker', 'chromium'],
]) {
  test(`${browser}: ${name} draws a mask, and its first frame links nothing`, async (t) => {
    const { site, profile } = await start(t, browser, { files: await built(name) });
    const page = await (await profile.browser()).newPage();
    await page.evaluateOnNewDocument(() => {
      const permission = new Promise((resolve) => (window.grantCamera = resolve));
      navigator.mediaDevices.getUserMedia = () => permission;
      window.links = 0;
      new BroadcastChannel('links').onmessage = () => window.links++;
    });
    await page.goto(`${site.url}/${name}/`);
    assert.match(await outputText(page, /^(Waiting|Failed)/), /^Waiting/);
    const seen = await callInPage(page, '/test/e2e/examples.page.js', 'filmFirstMask');
    assert.deepEqual([seen.text, seen.progress, seen.late], ['Ready: frame 1', 1, 0]);
    assert.ok(seen.early > 5, `${seen.early} links in the warm-up`);
    assert.ok(seen.person > 0.05 && seen.person < 0.95, `The mask covers ${seen.person}.`);
  });
}
