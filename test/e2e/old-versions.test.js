// On TF.js 1.3 to 3.8 each call works. On one that we do not know, each warns and changes nothing.
// SEEDS=2 runs every kernel case on every version, and not a share.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { root } from '../../scripts/setup.js';
import { callInPage } from '../support/call-in-page.js';
import { differs } from '../support/expect.js';
import { filesOf } from '../support/packages.js';
import { start } from './harness.js';

const UNKNOWN = '1.2.11';
const VERSIONS = process.env.VERSIONS?.split(',') ?? [
  '1.3.1',
  '1.7.4',
  '2.4.0',
  '2.8.6',
  '3.7.0',
  '3.8.0',
  UNKNOWN,
];
/** Those that well-known libraries pin, and the last 2.x. */
const IN_USE = ['1.3.1', '1.7.4', '2.8.6'];
const FAMILIES = readdirSync(`${root}test/support/kernel-cases`)
  .map((name) => name.replace('.js', ''))
  .filter((name) => name !== 'slow');
const seeds = Number(process.env.SEEDS);

test('old versions of TF.js', async (t) => {
  const { site, profile } = await start(t, 'chromium');
  const html = `<!doctype html><meta charset="utf-8">
    <script src="tf.js"></script><script src="/dist/tfjs-warmup.min.js"></script>`;

  for (const [index, version] of VERSIONS.entries()) {
    [[, site.files[`/${version}/tf.js`]]] = await filesOf(
      `@tensorflow/tfjs@${version}`,
      'tf.min.js',
    );
    site.files[`/${version}/index.html`] = html;
    const call = async (module, ...args) => {
      const page = await profile.open(`${site.url}/${version}/index.html`);
      return callInPage(page, `/test/e2e/${module}.page.js`, ...args).finally(() => page.close());
    };

    await t.test(`every public call on ${version}`, async () => {
      const { before, calls } = await call('old-versions', 'callEverything');
      assert.equal(before.version, version);
      for (const { name, error, codes, answers, patches } of calls) {
        if (version === UNKNOWN && /measure|tune/.test(name)) {
          assert.match(error, /needs TF.js 1.3/);
          continue;
        }
        assert.equal(error, null, name);
        assert.equal(differs(answers, before.answers, 1e-6), undefined, name);
        const isRefused = version === UNKNOWN && !/Cache|Manifest|restore/.test(name);
        assert.equal(codes.includes('UNKNOWN_INTERNALS'), isRefused, name);
        if (version === UNKNOWN || name === 'restore') {
          assert.deepEqual(patches, before.patches, name);
        }
      }
    });

    if (version === UNKNOWN || !(seeds || IN_USE.includes(version))) continue;
    await t.test(`our shaders give the bits of ${version}`, async () => {
      const shares = seeds ? 1 : 8;
      const { differences, warnings, drawn } = await call(
        'old-kernels',
        'compare',
        FAMILIES,
        index,
        shares,
        seeds || 1,
      );
      assert.deepEqual([differences, warnings], [[], []]);
      assert.ok(drawn > 3, `${drawn} drawn`);
    });
  }
});
