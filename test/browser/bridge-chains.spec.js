// Chains of ops and gradients that start under a bridge and end after its hand-over. Each kernel must
// agree with WebGL: with our shaders, which link far fewer programs, or else with stock's.
import { freshBackend, onStock } from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { onHelpers, underBridge } from '../support/bridge.js';
import { runChain, seeds, wildDraw } from '../support/chains.js';
import { differs } from '../support/expect.js';
import { callDiffers, describeCall, recordKernels, rerun, unlike } from '../support/kernel-log.js';
import { wildSteps } from '../support/wild-steps.js';

const CHAINS_A_BRIDGE = 100;
const BROWSERS = ['chromium', 'firefox', 'swiftshader'];

/** Runs some steps, from `start` if there is one, and keeps the last tensor. */
async function runSteps(seed, length, start) {
  let last;
  const run = () =>
    (last = tf.keep(runChain(seed, length, wildDraw(seed), wildSteps, start).tensor.clone()));
  const calls = (await recordKernels(run)).map((call) => ({ ...call, seed }));
  return { seed, calls, last, values: await last?.data() };
}

async function faultsIn(someSeeds, flags, overWebgpu) {
  await freshBackend(flags);
  if (overWebgpu) expect(await tf.setBackend('webgpu')).toBeTrue();
  const before = onHelpers();
  const starts = await underBridge(async () => {
    const started = [];
    for (const seed of someSeeds) started.push(await runSteps(seed, 3));
    return started;
  });

  const calls = starts.flatMap((start) => start.calls);
  const faults = [];
  for (const { seed, last, values } of starts.filter((start) => start.last)) {
    const change = differs(await last.data(), values);
    if (change) faults.push(`seed ${seed}, at the hand-over: ${change}`);
    const end = await runSteps(seed + 1e7, 1, last);
    calls.push(...end.calls);
    tf.dispose([last, end.last]);
  }
  expect(onHelpers()).toBe(before);

  const againstActive = async (call) => callDiffers(call, await rerun(call));
  const doubts = await unlike(calls, againstActive);
  const wrong = await onStock(() => unlike(doubts, againstActive), flags);
  return [
    ...faults,
    ...wrong.map((call) => `seed ${call.seed}, ${describeCall(call)}: ${call.difference}`),
  ];
}

describe('chains across a bridge', () => {
  const { chains = 20, browser } = __karma__.config;
  const overWebgpu = browser === 'swiftshader';
  beforeAll(() => Promise.all(['wasm', ...(overWebgpu ? ['webgpu'] : [])].map(registerBackend)));

  for (let done = 0; done < chains; done += CHAINS_A_BRIDGE) {
    const first = 1e6 * BROWSERS.indexOf(browser) + 5e5 + done;
    const count = Math.min(CHAINS_A_BRIDGE, chains - done);
    const flags = { WEBGL_CPU_FORWARD: done % (2 * CHAINS_A_BRIDGE) > 0 };
    it(`agree with the GPU, for ${count} seeds from ${first}`, async () => {
      for (const fault of await faultsIn(seeds(count, first), flags, overWebgpu)) fail(fault);
    });
  }
});
