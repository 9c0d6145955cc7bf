// Every check, or with arguments only the jobs whose names contain one of them.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { QUICK_DRIVER } from './driver.js';
import { hasXvfb, installPackages, NO_WEBKIT, root, setUp, startDisplay } from './setup.js';

/**
 * Tests count and never time, so jobs may compete. A browser often waits for a fence or a timer, so
 * it takes three jobs to keep two cores busy.
 */
const JOBS_AT_ONCE = Number(process.env.JOBS) || 3;

/** Where browsers leave stock TF.js's results for each other, and for later runs. */
function referencesOf(driver) {
  const folder = `${root}.cache/references/${driver}`;
  mkdirSync(folder, { recursive: true });
  return folder;
}
const references = referencesOf('llvmpipe');

/** Waits for a child, and gives its exit code and all that it printed. */
async function finish(child) {
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => (output += chunk));
  }
  const [code] = await once(child, 'close');
  return { code, output };
}

const lint = {
  name: 'lint',
  async run() {
    const { code, output } = await finish(
      spawn('npm run --silent lint', { cwd: root, shell: true }),
    );
    return { output, passed: code ? 0 : 1, failed: code ? 1 : 0 };
  },
};

const karma = (browser, settings) => ({
  name: `karma in ${browser}`,
  async run(environment) {
    const env = { ...environment, BROWSER: browser, ...settings };
    const child = fork(`${root}scripts/karma.js`, { cwd: root, env, silent: true });
    let counts = { passed: 0, failed: 1 };
    child.on('message', (message) => (counts = message));
    const { output } = await finish(child);
    return { output, ...counts };
  },
});

const nodeTest = (file) => ({
  name: file,
  async run(env) {
    const args = ['--import', 'tsx', '--test', '--test-reporter=spec', file];
    const { code, output } = await finish(spawn(process.execPath, args, { cwd: root, env }));
    const count = (name) => Number(new RegExp(`ℹ ${name} (\\d+)`).exec(output)?.[1] ?? 0);
    return { output, passed: count('pass'), failed: count('fail') || (code ? 1 : 0) };
  },
});

const testsIn = (folder) =>
  readdirSync(root + folder)
    .filter((name) => name.endsWith('.test.js'))
    .map((name) => nodeTest(`${folder}/${name}`));

const isInstall = ({ name }) => /package|install/.test(name);

/**
 * The long jobs come first, so that no core is idle at the end. Firefox and WebKit start well after
 * Chromium, so that they find the results that the three share.
 */
const JOBS = [
  karma('chromium', { KARMA_PORT: 9886, REFERENCES: references }),
  ...testsIn('test/tfjs-suite'),
  karma('swiftshader', { KARMA_PORT: 9896, REFERENCES: referencesOf('swiftshader') }),
  karma('firefox', { KARMA_PORT: 9876, REFERENCES: references }),
  karma('webkit', { KARMA_PORT: 9906, REFERENCES: references }),
  ...testsIn('test/e2e').sort((a, b) => isInstall(b) - isInstall(a)),
  lint,
  ...testsIn('test/node'),
  ...testsIn('test/unit'),
];

function chooseJobs(filters) {
  const unknown = filters.find((filter) => !JOBS.some(({ name }) => name.includes(filter)));
  if (unknown) {
    const names = JOBS.map(({ name }) => `\n  ${name}`).join('');
    console.error(`No job has "${unknown}" in its name. The jobs are:${names}`);
    process.exit(2);
  }
  return JOBS.filter(({ name }) => !filters.length || filters.some((part) => name.includes(part)));
}

const secondsSince = (start) => Math.round((performance.now() - start) / 1000);

const print = ({ name, seconds, output }) =>
  console.log(`\n=== ${name}, ${seconds} s\n${output.trim()}`);

const chosen = chooseJobs(process.argv.slice(2));
// Unit tests run on the source, and need neither a build nor a browser.
const areUnitTests = chosen.every(({ name }) => name.startsWith('test/unit/'));
if (areUnitTests) installPackages();
const hasWebkit = areUnitTests || (await setUp({ webkit: true })).browsers.includes('webkit');
const waiting = chosen.filter(({ name }) => hasWebkit || !name.includes('webkit'));

const results = [];
await Promise.all(
  Array.from({ length: JOBS_AT_ONCE }, async () => {
    // Some browsers are started by the command line or by an example, and not by our harness.
    const env = { ...process.env, ...QUICK_DRIVER };
    // A browser takes a window that another one covers for hidden, and slows its timers.
    if (hasXvfb() && !areUnitTests) {
      Object.assign(env, { DISPLAY: await startDisplay(), WAYLAND_DISPLAY: undefined });
    }
    while (waiting.length) {
      const { name, run } = waiting.shift();
      const start = performance.now();
      const { output, passed, failed } = await run(env);
      const result = { name, seconds: secondsSince(start), output, passed, failed };
      results.push(result);
      print(result);
    }
  }),
);

// A CI service may keep only the end of a log, so the failures are repeated there.
results.filter(({ failed }) => failed).forEach(print);

console.log();
for (const { name, seconds, failed } of results) {
  console.log(`${`${seconds}`.padStart(4)} s  ${name}${failed ? `: ${failed} failed` : ''}`);
}
if (!hasWebkit) console.log(`\n${NO_WEBKIT}`);
const total = (key) => results.reduce((sum, result) => sum + result[key], 0);
console.log(
  `\nFinished in ${secondsSince(0)} s.\n${total('passed')} passed, ${total('failed')} failed`,
);
process.exitCode = total('failed') ? 1 : 0;
