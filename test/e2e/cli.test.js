import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  linkSync,
  mkdirSync,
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
import { node, placeholder } from '../support/models.js';
import { workerScript } from '../support/service-worker.js';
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

test('record --check passes the right file, however saved and on another driver, and no other', async () => {
  const right = JSON.parse(readFileSync(join(folder, 'out.json')));
  const older = { ...right, environment: { ...right.environment, shaderRevision: 'old' } };
  const foreign = JSON.parse(readFileSync(`${root}examples/service-worker/facemesh.warmup.json`));
  for (const [manifest, browser, code, message] of [
    [foreign, 'chromium', 1, /saved.json is out of date[^]*lacks \d+ of the \d+ ops[^]*programs/],
    [older, 'chromium', 1, /out of date.*\n- it holds the shaders of an older/],
    [right, 'firefox', 0, /saved.json is up to date/],
  ]) {
    const text = `\ufeff${JSON.stringify(manifest, null, 2).replaceAll('\n', '\r\n')}`;
    writeFileSync(join(folder, 'saved.json'), text);
    const args = ['model.json', '--shape', '1,16,16,3', '-o', 'saved.json', '--browser', browser];
    const result = await cli(['record', ...args, '--check']);
    assert.equal(result.code, code, result.stderr);
    assert.match(result.stdout + result.stderr, message);
    assert.equal(readFileSync(join(folder, 'saved.json'), 'utf8'), text);
  }
});

test('record --backend webgpu writes a manifest whose pipelines a worker creates, or says that it cannot', async (t) => {
  const args = ['model.json', '--shape', '1,16,16,3', '-o', 'gpu.json'];
  const recorded = await cli(['record', ...args, '--backend', 'webgpu']);
  assert.equal(recorded.code, 0, recorded.stderr);
  const manifest = JSON.parse(readFileSync(join(folder, 'gpu.json')));
  const total = manifest.programs.length;
  assert.deepEqual([...new Set(manifest.programs.map(({ language }) => language))], ['wgsl']);

  const { site, tab } = await start(t, 'swiftshader');
  const before = `const { gpu } = navigator; let hasGpu;
    Object.defineProperty(navigator, 'gpu', { get: () => hasGpu ? gpu : undefined });
    self.addEventListener('message', ({ data }) => (hasGpu = !data.key));`;
  site.files['/sw.js'] = workerScript({ before });
  const call = await tab();
  await call('register', '/sw.js');
  const outcomes = [];
  for (const key of ['no WebGPU', undefined, undefined]) {
    const { programs, warnings } = await call('ask', { manifest, key });
    outcomes.push([programs.compiled, programs.reused, ...warnings.map(({ code }) => code)]);
  }
  assert.deepEqual(outcomes, [
    [0, 0, 'NO_WEBGPU'],
    [total, 0],
    [0, total],
  ]);
});

test('record --public-dir serves the URLs that a module loads, and --version gives the version', async () => {
  mkdirSync(join(folder, 'public/models'), { recursive: true });
  for (const name of ['model.json', 'group1-shard1of1.bin']) {
    copyFileSync(ESRGAN + name, join(folder, 'public/models', name));
  }
  const pipeline = `export default async ({ tf }) =>
    (await tf.loadLayersModel('/models/model.json')).predict(tf.ones([1, 16, 16, 3])).data();`;
  writeFileSync(join(folder, 'site.js'), pipeline);
  const record = (...more) => cli(['record', '--module', 'site.js', '-o', 'site.json', ...more]);
  assert.match((await record()).stderr, /\/models\/model.json \(with no --public-dir\)/);
  assert.match((await record('--public-dir', 'none')).stderr, /none, which is not a folder/);
  assert.match((await record('--public-dir', 'public')).stdout, /^Wrote site.json/);
  const { version } = JSON.parse(readFileSync(`${root}package.json`));
  assert.equal((await cli(['--version'])).stdout, `${version}\n`);
});

/** Each op of a manifest in the folder, with the shapes of its inputs. */
const opsIn = (file) =>
  JSON.parse(readFileSync(join(folder, file))).ops.map(
    ({ kernel, inputShapes }) => `${kernel} ${JSON.stringify(inputShapes)}`,
  );

test("record takes scalars, samples and the app's module together", async () => {
  const split = node('words', 'StringSplit', ['text', 'space'], { skip_empty: { b: true } });
  const nodes = [
    placeholder('text', [-1], 'string'),
    placeholder('space', [], 'string'),
    placeholder('rate', []),
    placeholder('x', [1, -1]),
    split,
    node('places', 'Cast', ['words:0'], { DstT: { type: 'DT_FLOAT' } }),
    node('scaled', 'Mul', ['places', 'rate']),
    node('sine', 'Sin', ['x']),
  ];
  writeModel('text.json', '', {
    modelTopology: { node: nodes, versions: {} },
    weightsManifest: [],
  });
  writeFileSync(join(folder, 'words.json'), '\ufeff["</script> a=b `${c}`"]\r\n');
  writeFileSync(
    join(folder, 'after.mjs'),
    'export default ({ tf, model }) => tf.ones([model.inputs.length, 50]).cos();',
  );
  const { code, stderr } = await cli([
    ...['record', 'text.json', '-o', 'text.out.json', '--shape', 'rate= x=1,200'],
    ...['--input', 'text=words.json', '--input', 'space=" "', '--module', 'after.mjs'],
  ]);
  assert.equal(code, 0, stderr);
  const ops = opsIn('text.out.json');
  for (const op of ['Multiply [[3,2],[]]', 'Sin [[1,200]]', 'Cos [[4,50]]']) {
    assert.ok(ops.includes(op), `${op} in ${ops}`);
  }
});

test('a module needs no model, may read its neighbours, and keeps them from -o', async () => {
  mkdirSync(join(folder, 'app #1'));
  writeFileSync(join(folder, 'size.json'), '[30, 40]');
  writeFileSync(
    join(folder, 'app #1/size.js'),
    "export default await (await fetch('../size.json')).json();",
  );
  writeFileSync(
    join(folder, 'app #1/run.js'),
    "import size from './size.js'; export default ({ tf }) => tf.ones(size).tan().dataSync();",
  );
  writeFileSync(join(folder, 'broken.js'), "import './gone.js';");
  const args = ['record', '--module', 'app #1/run.js', '-o'];
  assert.equal((await cli([...args, 'app.json'])).code, 0);
  assert.ok(opsIn('app.json').includes('Tan [[30,40]]'));
  assert.match((await cli([...args, 'size.json'])).stderr, /size.json, which is an input/);
  const broken = await cli(['record', '--module', 'broken.js', '-o', 'none.json']);
  assert.match(broken.stderr, /Cannot record broken.js: [^]*gone.js/);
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
    [['record', `${ESRGAN}model.json`, ...out], 1, /"LR"[^]*--shape.*--input/],
    [['record', 'model.json', '--check', ...out], 1, /none.json.*ENOENT/],
    [['record', 'model.json', '--shape', 'a=1 b', ...out], 2, /NAME=SIZES.*"b"/],
    [['record', 'model.json', '--input', 'LR=[1,', ...out], 2, /LR=\[1, is not a sample/],
    [['record', 'model.json', '--input', 'LR=[1,"a"]', ...out], 2, /only numbers/],
    [['record', 'model.json', '--input', 'LR=cut.json', ...out], 1, /cut.json .* cut short/],
    [['record', 'model.json', '--input', 'size.json', '-o', 'size.json'], 2, /is an input/],
    [['record', '--module', 'broken.js', '-o', 'broken.js'], 2, /is an input/],
    [['record', '--module', 'absent.js', ...out], 1, /Cannot read .*absent.js/],
    [['record', '--module', 'broken.js', '--shape', '', ...out], 2, /need a model/],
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
