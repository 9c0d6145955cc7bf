// Writes src/bridge/known-wasm.ts, by running the bridge's proof on every build of every version of
// TF.js's WASM backend that we support. Run it after a change to the table. It takes some minutes.
import { writeFileSync } from 'node:fs';
import { setUp } from './setup.js';

/** The first and the last release of each set of binaries, and some between. */
const VERSIONS =
  '3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.18 3.19 3.20 3.21 4.0 4.1 4.2 4.3 4.4 4.5 4.6 4.8 4.11 4.15 4.22'
    .split(' ')
    .map((minor) => `${minor}.0`);

await setUp({ build: false });
const { proveVersions } = await import('../test/support/wasm-builds.js');

/** By build. Versions that share a binary cannot be told apart, so each gets the faults of all. */
const unproven = new Map();
function note({ version, helper, build, faults }) {
  const texts = new Map(faults.map(({ kernelName, text }) => [kernelName, text]));
  console.log(`${version}, ${helper} ${build || ''}: ${texts.size} kernels are wrong`);
  for (const text of texts.values()) console.log(`  ${text.slice(0, 300)}`);
  if (build) unproven.set(build, [...(unproven.get(build) ?? []), ...texts.keys()]);
  // The CPU backend's version cannot be told, so its rules must hold on all.
  else if (texts.size) process.exitCode = 1;
}
await proveVersions(VERSIONS, ['cpu', 'plain', 'simd', 'threaded'], 64, note);

const rows = new Map();
for (const [build, kernels] of unproven) {
  const key = [...new Set(kernels)].sort().join(' ');
  rows.set(key, [...(rows.get(key) ?? []), build]);
}
writeFileSync(
  new URL('../src/bridge/known-wasm.ts', import.meta.url),
  `// Written by scripts/known-wasm.js.

/** The builds of TF.js's WASM backend that the proof has run on, and the kernels that failed on each. */
export const KNOWN_WASM: [builds: string, unproven: string][] = ${JSON.stringify([...rows].map(([kernels, builds]) => [builds.join(' '), kernels]))};
`,
);
