// The package as a user gets it: installed outside the checkout.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import {
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { build } from 'vite';
import { root } from '../../scripts/setup.js';
import { outputText, readyText, start } from './harness.js';

const folder = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
after(() => rmSync(folder, { recursive: true }));
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
const tool = (cwd, name, ...args) => run(cwd, join(root, 'node_modules/.bin', name), ...args);

const BUILD_TOOLS = /^(@rollup\/.*|@types\/.*|puppeteer-core|rollup|terser|tslib|typescript)$/;

const NODE_APP = `const folder = ${JSON.stringify(`${root}node_modules/@upscalerjs/esrgan-slim/models/x2/`)};
const json = JSON.parse(fs.readFileSync(folder + 'model.json'));
const weightData = new Uint8Array(fs.readFileSync(folder + 'group1-shard1of1.bin')).buffer;
const loading = tf.loadLayersModel(tf.io.fromMemory({ ...json, weightSpecs: json.weightsManifest[0].weights, weightData }));
warmup(loading, { shapes: [[1, 4, 4, 3]] }).then(({ backend, ops }) => console.log(backend, ops.length > 5, typeof measure, typeof prewarm))
  .then(() => bridge(() => tf.neg(2).arraySync()))
  .then(({ value, via }) => console.log('bridge', value, via));`;
const IMPORTS = [
  ['fs', 'node:fs'],
  ['tf', '@tensorflow/tfjs'],
  ['{ warmup }', 'tfjs-warmup'],
  ['{ bridge }', 'tfjs-warmup/bridge'],
  ['{ measure }', 'tfjs-warmup/measure'],
  ['{ prewarm }', 'tfjs-warmup/sw'],
];

const TYPED_APP = `import * as tf from '@tensorflow/tfjs';
import { warmup, WarmupError } from 'tfjs-warmup';
import { bridge } from 'tfjs-warmup/bridge';
import { measure } from 'tfjs-warmup/measure';
export async function main(layers: tf.LayersModel): Promise<unknown> {
  const model: tf.GraphModel = (await warmup(tf.loadGraphModel(''), { tf, inputs: tf.ones([1]) })).value;
  const count: number = (await warmup(async () => 1)).value;
  // @ts-expect-error The value is a number.
  const text: string = (await warmup(() => 1)).value;
  // @ts-expect-error There is no such priority.
  await warmup([model, layers], { priority: 'now' });
  const bridged: tf.GraphModel = (await bridge(tf.loadGraphModel(''), { via: 'wasm' })).value;
  return [bridged, count, text, WarmupError, (await measure(() => layers)).cold.firstMs.toFixed()];
}`;

/** npm installs every development package before it builds from git, and most serve only the tests. */
function keepOnlyBuildTools(repository) {
  const file = join(repository, 'package.json');
  const manifest = JSON.parse(readFileSync(file, 'utf8'));
  const isBuildTool = ([name]) => BUILD_TOOLS.test(name);
  manifest.devDependencies = Object.fromEntries(
    Object.entries(manifest.devDependencies).filter(isBuildTool),
  );
  // The lock stays, so the versions are the same. npm skips its entries that nothing asks for.
  writeFileSync(file, JSON.stringify(manifest));
}

const sources = {};
before(() => {
  // A copy of the working tree, since it need not be committed.
  const copy = join(folder, 'repository');
  for (const name of readdirSync(root)) {
    if (!['.git', '.cache', 'node_modules', 'dist'].includes(name)) {
      cpSync(root + name, join(copy, name), { recursive: true });
    }
  }
  keepOnlyBuildTools(copy);
  run(copy, 'git', 'init');
  run(copy, 'git', 'add', '.');
  run(
    copy,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '-m',
    'Copy',
  );
  sources.git = `git+${pathToFileURL(copy)}`;
  // The install from git shows that packing builds, so the tarball takes the build that is there.
  // npm 10 builds all the same, and needs the tools for that.
  cpSync(`${root}dist`, join(copy, 'dist'), { recursive: true });
  symlinkSync(`${root}node_modules`, join(copy, 'node_modules'), 'junction');
  const packed = run(copy, 'npm', 'pack', '--silent', '--ignore-scripts');
  sources.tarball = join(copy, packed.trim().split('\n').at(-1));
});

test('publint and attw find nothing, and the tarball holds only the build and the manual', () => {
  assert.match(tool(folder, 'publint', '--strict', sources.tarball), /All good/);
  const scripts = ['dist/tfjs-warmup.min.js', 'dist/tfjs-warmup-sw.min.js'];
  assert.match(
    tool(folder, 'attw', sources.tarball, '--exclude-entrypoints', ...scripts),
    /No problems found/,
  );
  const files = run(folder, 'tar', 'tzf', sources.tarball).trim().split('\n');
  for (const page of files.filter((file) => file.endsWith('.md'))) {
    const text = run(folder, 'tar', 'xzOf', sources.tarball, page);
    for (const [, link] of text.matchAll(/\]\((?!http|#)([^)#]+)/g)) {
      assert.ok(files.includes(posix.join(page, '..', link)), `${page} links to ${link}`);
    }
  }
  assert.deepEqual(files.filter((file) => !/^package\/(dist|docs|examples)\//.test(file)).sort(), [
    'package/CHANGELOG.md',
    'package/LICENSE',
    'package/README.md',
    'package/package.json',
  ]);
});

/** Gives the folder of a new app that has installed the package. */
function install(source) {
  const app = mkdtempSync(join(folder, 'app-'));
  writeFileSync(join(app, 'package.json'), '{"private": true}');
  const args = ['install', '--prefer-offline', '--no-audit', source];
  const { status, stderr } = spawnSync('npm', args, { cwd: app, encoding: 'utf8' });
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /warn.*tfjs-warmup@/);
  return app;
}

function filesIn(app) {
  const installed = join(app, 'node_modules/tfjs-warmup');
  return readdirSync(installed, { recursive: true })
    .filter((name) => statSync(join(installed, name)).isFile())
    .map((name) => [name, readFileSync(join(installed, name), 'utf8')]);
}

test('installed from git, it has just the files that the tarball has', () => {
  const [fromGit, fromTarball] = [sources.git, sources.tarball].map(
    (it) => new Map(filesIn(install(it))),
  );
  assert.deepEqual([...fromGit.keys()], [...fromTarball.keys()]);
  for (const [name, text] of fromTarball) assert.ok(fromGit.get(name) === text, name);
});

test('installed from the tarball, it works in Node, TypeScript, Vite and a script tag', async (t) => {
  const app = install(sources.tarball);
  const write = (name, text) => writeFileSync(join(app, name), text);
  for (const name of ['@tensorflow', 'react', 'react-dom']) {
    symlinkSync(`${root}node_modules/${name}`, join(app, 'node_modules', name), 'junction');
  }

  write(
    'app.cjs',
    IMPORTS.map(([names, from]) => `const ${names} = require('${from}');`).join('\n') + NODE_APP,
  );
  write(
    'app.mjs',
    IMPORTS.map(([names, from]) => `import ${names} from '${from}';`).join('\n') + NODE_APP,
  );
  for (const file of ['app.cjs', 'app.mjs']) {
    assert.match(run(app, process.execPath, file), /cpu true function function[^]*bridge -2 null/);
  }
  assert.match(run(app, 'node_modules/.bin/tfjs-warmup', '--help'), /record/);

  for (const file of ['typed.mts', 'typed.cts']) write(file, TYPED_APP);
  tool(
    app,
    'tsc',
    '--strict',
    '--noEmit',
    '--skipLibCheck',
    '--module',
    'nodenext',
    'typed.mts',
    'typed.cts',
  );

  const { site, profile } = await start(t, 'chromium');
  cpSync(`${root}examples/react`, app, { recursive: true });
  const { output } = await build({
    root: app,
    logLevel: 'error',
    build: { write: false, minify: false },
  });
  for (const file of output) site.files[`/${file.fileName}`] = file.code ?? file.source;
  site.files['/dist/tfjs-warmup.min.js'] = readFileSync(
    join(app, 'node_modules/tfjs-warmup/dist/tfjs-warmup.min.js'),
  );
  const bundled = await profile.open(site.url);
  await readyText(bundled);
  await bundled.click('button');
  assert.equal(await outputText(bundled, /values/), 'Ready: 7 values');
  assert.match(await readyText(await profile.open(`${site.url}/examples/script-tag/`)), /values/);
});
