// Chains of ops and gradients on our shaders, after warm-ups at other sizes, with poison in the unused
// lanes of every input. Each kernel must agree with the CPU backend, or else with stock WebGL.
import { freshBackend, onCpu, onStock } from '../support/backend.js';
import { plainDraw, runChain, seeds, wildDraw } from '../support/chains.js';
import { countDraws } from '../support/differential.js';
import { callDiffers, describeCall, recordKernels, rerun, unlike } from '../support/kernel-log.js';
import { poisoned } from '../support/lanes.js';
import { wildSteps } from '../support/wild-steps.js';

const FLAGS = { WEBGL_CPU_FORWARD: false };
const POISONS = [NaN, Infinity, 1000];
const CHAINS_A_BACKEND = 100;
const BROWSERS = ['chromium', 'firefox', 'webkit', 'swiftshader'];

/** Large draws leave their own programs behind, which later ops of any size then use. */
function warmAtOtherSizes(seed) {
  const { pick } = plainDraw(seed);
  const large = () => tf.ones([1, 72, 72, 24]);
  const run = () => {
    for (const op of ['add', 'sub', 'mul', 'div', 'maximum']) {
      tf[op](large(), tf.ones(pick([[24], [24], [1], [1, 72, 72, 24], [72, 1]])));
    }
    for (const op of ['relu', 'sigmoid', 'exp']) if (pick([true, false])) tf[op](large());
  };
  return tfWarmup.warmup(() => tf.tidy(run), { cache: false });
}

/** Gives the kernel calls of a chain. */
async function callsOf(seed, counts) {
  const draw = wildDraw(seed);
  const values = (shape) => poisoned(draw.values(shape), draw.pick(POISONS));
  const noteShaders = () => {
    const { stock } = counts;
    return () => ({ usedStock: counts.stock > stock });
  };
  const run = () => runChain(seed, 3, { ...draw, values }, wildSteps);
  const calls = await recordKernels(run, noteShaders);
  return calls.map((call, index) => ({ ...call, seed, index }));
}

/** Whether stock's argMin or argMax passes over a NaN depends on the driver's optimiser. */
const hasOneAnswer = ({ kernelName, inputs }) =>
  !/^ArgM/.test(kernelName) || !inputs.x.values.some(Number.isNaN);

const againstActive = async (call) => callDiffers(call, await rerun(call));

/** Poison may get through a shader of TF.js's. It must then do so in the same chain on stock. */
async function againstStock(call) {
  const difference = await againstActive(call);
  if (!difference || !call.usedStock) return difference;
  return callDiffers(call, (await callsOf(call.seed, {}))[call.index]) && difference;
}

async function faultsIn(someSeeds) {
  await freshBackend(FLAGS);
  await warmAtOtherSizes(someSeeds[0]);
  const counts = countDraws();
  const calls = [];
  for (const seed of someSeeds) calls.push(...(await callsOf(seed, counts)));
  expect(counts.all).toBeGreaterThan(2 * counts.stock);
  const doubts = await onCpu(() => unlike(calls.filter(hasOneAnswer), againstActive));
  const faults = await onStock(() => unlike(doubts, againstStock), FLAGS);
  return faults.map((call) => `seed ${call.seed}, ${describeCall(call)}: ${call.difference}`);
}

describe('chains of ops and gradients', () => {
  const { chains = 40, browser } = __karma__.config;

  for (let done = 0; done < chains; done += CHAINS_A_BACKEND) {
    const first = 1e6 * BROWSERS.indexOf(browser) + done;
    const count = Math.min(CHAINS_A_BACKEND, chains - done);
    it(`agree with the CPU or with stock, for ${count} seeds from ${first}`, async () => {
      for (const fault of await faultsIn(seeds(count, first))) fail(fault);
    });
  }
});
