import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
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
  const json = readFileSync(`${ESRGAN}model.json`, 'utf8').replace('group1-shard1of1', '100% #1');
  writeFileSync(join(folder, 'model.json'), `\ufeff${json}\r\n`);
  copyFileSync(`${ESRGAN}group1-shard1of1.bin`, join(folder, '100% #1.bin'));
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

/** Writes a graph model whose one weight takes 16 bytes. */
function writeModel(name, shard, changes) {
  const weightsManifest = [
    { paths: [shard], weights: [{ name: 'w', shape: [4], dtype: 'float32' }] },
  ];
  const json = { modelTopology: { node: [] }, weightsManifest, ...changes };
  writeFileSync(join(folder, name), JSON.stringify(json));
}

test('record overwrites no input, under any of its names', async () => {
  writeModel('tiny.json', 'w.bin');
  writeFileSync(join(folder, 'w.bin'), 'sixteen bytes...');
  symlinkSync(join(folder, 'w.bin'), join(folder, 'soft.bin'));
  symlinkSync(folder, join(folder, 'again'), 'junction');
  linkSync(join(folder, 'tiny.json'), join(folder, 'hard.json'));
  for (const out of ['w.bin', 'soft.bin', 'again/w.bin', 'hard.json', './tiny.json']) {
    const { code, stderr } = await cli(['record', 'tiny.json', '-o', out]);
    assert.equal(code, 2, `${out}: ${stderr}`);
    assert.match(stderr, /is an input|the model itself/);
  }
  assert.equal(readFileSync(join(folder, 'w.bin'), 'utf8'), 'sixteen bytes...');
});

test('a bad file is named with its fault, briefly', async () => {
  writeModel('bare.json', '', { weightsManifest: undefined });
  writeModel('odd-groups.json', '', { weightsManifest: [{ paths: 'w.bin' }] });
  writeModel('short.json', 'short.bin');
  writeModel('lost.json', '50%.bin');
  writeModel('wordy.json', 'x'.repeat(1e6));
  writeFileSync(join(folder, 'short.bin'), 'cut');
  const version = 'x'.repeat(1e7);
  writeFileSync(join(folder, 'long.json'), JSON.stringify({ format: 'tfjs-warmup', version }));
  writeFileSync(join(folder, 'deep.json'), '['.repeat(8e6) + ']'.repeat(8e6));
  const record = (file) => ['record', file, '-o', 'none.json'];
  for (const [args, message] of [
    [record('bare.json'), /bare.json .* no weightsManifest/],
    [record('odd-groups.json'), /odd-groups.json .* weightsManifest is not/],
    [record('short.json'), /cut short.* 16 bytes.* 3 in short.bin/],
    [record('lost.json'), /Cannot read .*50%.bin: ENOENT/],
    [record('wordy.json'), /Cannot read/],
    [record('deep.json'), /deep.json .* 256 levels/],
    [['inspect', 'long.json'], /long.json .* version is not a number/],
    [['inspect', 'deep.json'], /deep.json .* 256 levels/],
  ]) {
    const { code, stderr } = await cli(args);
    assert.equal(code, 1, `${args}`);
    assert.ok(stderr.length < 1000, `${args}: ${stderr.length} characters`);
    assert.match(stderr, message);
  }
});
