// Compares our shaders with stock TF.js's on this device: their answers, and their settled speed.
import { largestDifference } from './figures.js';
import { inNewFrame } from './runs.js';

/** A turn repeats an op for about this long, so that a quick GPU is not timed by its read alone. */
const TURN_MS = 20;
const TURNS = 3;

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function compare(stockFrame, ourFrame) {
  const [stock, ours] = [await stockFrame.prepareFamilies(), await ourFrame.prepareFamilies()];
  const { tfWarmup } = ourFrame;
  const warnings = [];
  const options = { cache: false, onWarning: (warning) => warnings.push(warning) };
  const firstRun = () => Promise.all(ours.map(({ run }) => run(1)));
  const { value: general, specialised } = await tfWarmup.warmup(firstRun, options);
  // A few runs would not earn these ops their specialised programs, so the test asks for them.
  await specialised;

  const families = [];
  for (const [index, { name, run }] of ours.entries()) {
    const expected = await stock[index].run(1);
    const answers = [general[index], await run(1)];
    const timeStock = (count) => time(() => stock[index].run(count));
    let count = 1;
    while ((await timeStock(count)) < TURN_MS && count < 256) count *= 4;
    const ratios = [];
    while (ratios.length < TURNS) {
      ratios.push((await time(() => run(count))) / (await timeStock(count)));
    }
    const difference = Math.max(...answers.map((answer) => largestDifference(answer, expected)));
    families.push({ name, difference, ratio: median(ratios) });
  }
  return { families, warnings, stats: tfWarmup.stats() };
}

export const testDevice = () => inNewFrame((stock) => inNewFrame((ours) => compare(stock, ours)));
