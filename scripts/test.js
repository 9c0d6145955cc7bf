// Every check. Tests count and never time, so two run at once.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { root, setUp } from './setup.js';

await setUp();

/** Waits for a child, and prints its output in one piece. */
async function finish(name, child) {
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => (output += chunk));
  }
  const [code] = await once(child, 'close');
  console.log(`\n=== ${name}\n${output.trim()}`);
  return { code, output };
}

const lint = async () => {
  const { code } = await finish('lint', spawn('npm run --silent lint', { cwd: root, shell: true }));
  return { passed: code ? 0 : 1, failed: code ? 1 : 0 };
};

const karma = (browser, port) => async () => {
  const env = { ...process.env, BROWSER: browser, KARMA_PORT: port };
  const child = fork(`${root}scripts/karma.js`, { cwd: root, env, silent: true });
  let counts = { passed: 0, failed: 1 };
  child.on('message', (message) => (counts = message));
  await finish(`Karma in ${browser}`, child);
  return counts;
};

const nodeTest = (file) => async () => {
  const child = spawn(
    process.execPath,
    ['--import', 'tsx', '--test', '--test-reporter=spec', file],
    { cwd: root },
  );
  const { code, output } = await finish(file, child);
  const count = (name) => Number(new RegExp(`ℹ ${name} (\\d+)`).exec(output)?.[1] ?? 0);
  return { passed: count('pass'), failed: count('fail') || (code ? 1 : 0) };
};

const testsIn = (folder) =>
  readdirSync(root + folder)
    .filter((name) => name.endsWith('.test.js'))
    .map((name) => nodeTest(`${folder}/${name}`));

const jobs = [
  karma('firefox', 9876),
  karma('chromium', 9886),
  ...testsIn('test/e2e'),
  karma('swiftshader', 9896),
  lint,
  ...testsIn('test/unit'),
  ...testsIn('test/node'),
];
const total = { passed: 0, failed: 0 };
await Promise.all(
  [1, 2].map(async () => {
    while (jobs.length) {
      const { passed, failed } = await jobs.shift()();
      total.passed += passed;
      total.failed += failed;
    }
  }),
);
console.log(`\n${total.passed} passed, ${total.failed} failed`);
process.exitCode = total.failed ? 1 : 0;
