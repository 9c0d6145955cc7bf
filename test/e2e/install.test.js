// A plain `npm install` into apps that already have their own versions of TF.js and Puppeteer.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { root } from '../../scripts/setup.js';
import { callInPage } from '../support/call-in-page.js';
import { differs } from '../support/expect.js';
import { start } from './harness.js';

const folder = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
const tarball = join(folder, 'tfjs-warmup.tgz');
after(() => rmSync(folder, { recursive: true }));

// `npm pack` would build again. package.test.js checks that it packs just these.
before(() => {
  for (const name of ['package.json', 'dist']) {
    cpSync(root + name, join(folder, 'package', name), { recursive: true });
  }
  execFileSync('tar', ['czf', tarball, 'package'], { cwd: folder });
});

const whole = (version) => ({ '@tensorflow/tfjs': version });
const parts = (version, ...names) =>
  Object.fromEntries(names.map((name) => [`@tensorflow/tfjs-${name}`, version]));
const modular = (version) => parts(version, 'core', 'backend-webgl', 'converter', 'layers');

/** Installs our tarball into a new app, checks that the app's versions stand, and gives its folder. */
function install(dependencies, ...flags) {
  const app = mkdtempSync(join(folder, 'app-'));
  writeFileSync(join(app, 'package.json'), JSON.stringify({ private: true, dependencies }));
  const quiet = ['--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts'];
  execFileSync('npm', ['install', tarball, ...quiet, ...flags], { cwd: app, stdio: 'pipe' });

  const { packages } = JSON.parse(readFileSync(join(app, 'package-lock.json')));
  assert.ok(packages['node_modules/tfjs-warmup']);
  const watched = /(@tensorflow\/[^/]+|puppeteer-core)$/;
  const found = Object.entries(packages).filter(([path]) => watched.test(path));
  const expected = { ...dependencies };
  for (const [name, version] of Object.entries(dependencies)) {
    Object.assign(expected, packages[`node_modules/${name}`].dependencies, { [name]: version });
  }
  assert.deepEqual(
    Object.fromEntries(found.map(([path, { version }]) => [path, version])),
    Object.fromEntries(
      Object.entries(expected)
        .filter(([name]) => watched.test(name))
        .map(([name, version]) => [`node_modules/${name}`, version]),
    ),
  );
  return app;
}

for (const [name, dependencies] of Object.entries({
  'TF.js 4.21 and Puppeteer 23': { ...whole('4.21.0'), 'puppeteer-core': '23.11.1' },
  'the parts of 4.21, with WebGPU': { ...modular('4.21.0'), ...parts('4.21.0', 'backend-webgpu') },
  'face-api.js': { 'face-api.js': '0.22.2' },
  'Teachable Machine': { '@teachablemachine/image': '0.8.5', ...whole('1.3.1') },
  'TF.js 2.8': whole('2.8.6'),
  'a library that bundles its own TF.js': { '@vladmandic/face-api': '1.7.15' },
})) {
  test(`beside ${name}, it changes no version and adds no copy`, () => {
    install(dependencies, '--package-lock-only');
  });
}

test("installed beside the parts of TF.js 4.11, it warms real models to stock's answers", async (t) => {
  const app = install(modular('4.11.0'));
  const scripts = ['core', 'backend-webgl', 'converter', 'layers'].map(
    (name) => `@tensorflow/tfjs-${name}/dist/tf-${name}.min.js`,
  );
  const { site, profile } = await start(t, 'chromium');
  site.files['/index.html'] = '<!doctype html><meta charset="utf-8">';
  for (const file of [...scripts, 'tfjs-warmup/dist/tfjs-warmup.min.js']) {
    site.files[`/${file}`] = readFileSync(join(app, 'node_modules', file));
    site.files['/index.html'] += `<script src="/${file}"></script>`;
  }
  const visit = async (warm) => {
    const page = await profile.open(site.url);
    return callInPage(page, '/test/e2e/install.page.js', 'visit', warm).finally(() => page.close());
  };
  const [stock, warmed] = [await visit(false), await visit(true)];
  assert.deepEqual([warmed.version, warmed.backend], ['4.11.0', 'webgl']);
  assert.deepEqual([warmed.warnings, warmed.late], [[], 0]);
  assert.ok(stock.late > 10 && stock.answers.every((values) => values.some(Boolean)));
  assert.equal(differs(warmed.answers, stock.answers, 1e-5), undefined);
});
