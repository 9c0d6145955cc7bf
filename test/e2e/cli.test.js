import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { root } from '../../scripts/setup.js';
import { start } from './harness.js';

const folder = mkdtempSync(join(tmpdir(), 'tfjs warmup '));
after(() => rmSync(folder, { recursive: true }));
const ESRGAN = `${root}node_modules/@upscalerjs/esrgan-slim/models/x2/`;

function cli(args, env = process.env) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
    execFile(process.execPath, [`${root}dist/esm/src/cli.js`, ...args], { cwd: folder, env }, done);
  });
}

test('record, with no display, writes a manifest that leaves a page nothing to link', async (t) => {
  writeFileSync(join(folder, 'model.json'), `\ufeff${readFileSync(`${ESRGAN}model.json`)}\r\n`);
  copyFileSync(`${ESRGAN}group1-shard1of1.bin`, join(folder, 'group1-shard1of1.bin'));
  const env = { ...process.env, DISPLAY: undefined, WAYLAND_DISPLAY: undefined };
  const recorded = await cli(
    ['record', 'model.json', '--shape', 'LR=1,16,16,3', '-o', 'out.json'],
    env,
  );
  assert.match(recorded.stderr, /Compiling 0%[^]*Compiling 100%/);
  assert.match(recorded.stdout, /^Wrote out.json: \d+ programs/);

  const manifest = JSON.parse(readFileSync(join(folder, 'out.json')));
  const call = await (await start(t, 'chromium')).tab();
  assert.equal(
    (await call('visit', { model: 'esrgan', shape: [1, 16, 16, 3], prewarm: { manifest } })).linked,
    0,
  );
  assert.match(
    (await cli(['inspect', 'out.json'])).stdout,
    /Conv2D +1 +\[1,16,16,3\][^]*\d+ programs/,
  );
});

test("record takes a URL and Firefox; the example's manifest is still what it writes", async (t) => {
  const { site } = await start(t, 'firefox');
  const { code } = await cli([
    'record',
    `${site.url}/models/human/facemesh.json`,
    '-o',
    'url.json',
    '--browser',
    'firefox',
  ]);
  assert.equal(code, 0);
  const sources = (file) =>
    JSON.parse(readFileSync(file))
      .programs.map(({ source }) => source)
      .sort();
  assert.deepEqual(
    sources(join(folder, 'url.json')),
    sources(`${root}examples/service-worker/facemesh.warmup.json`),
  );
});

test('mistakes get a message and an exit code, and write nothing', async () => {
  writeFileSync(join(folder, 'cut.json'), '{"format": "tfjs-');
  const out = ['-o', 'none.json'];
  for (const [args, code, message] of [
    [['--help'], 0, /record[^]*inspect/],
    [['record', '--help'], 0, /--shape/],
    [['inspect', '-h'], 0, /manifest/],
    [[], 2, /Name a command/],
    [['record', 'model.json'], 2, /-o/],
    [['record', 'model.json', '--fast', ...out], 2, /--fast/],
    [['record', 'model.json', '--shape', '1,-1', ...out], 2, /"1,-1"/],
    [['record', 'absent.json', ...out], 1, /Cannot read .*absent.json/],
    [['record', 'cut.json', ...out], 1, /not a TF.js model.json/],
    [['record', `${ESRGAN}model.json`, ...out], 1, /"LR".*--shape/],
    [['inspect', 'cut.json'], 1, /cut short/],
    [['inspect', `${ESRGAN}model.json`], 1, /format/],
  ]) {
    const result = await cli(args);
    assert.equal(result.code, code, `${args}: ${result.stderr}`);
    assert.match(result.stdout + result.stderr, message);
  }
  assert.ok(!existsSync(join(folder, 'none.json')));
});

test("inspect keeps a manifest's text from steering the terminal", async () => {
  const manifest = JSON.parse(readFileSync(`${root}test/fixtures/manifest-v1.json`));
  manifest.ops[0].kernel = '\x1b[2Jgone';
  writeFileSync(join(folder, 'odd.json'), JSON.stringify(manifest));
  assert.match((await cli(['inspect', 'odd.json'])).stdout, /\?\[2Jgone/);
});
