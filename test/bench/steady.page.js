import { CORPUS, load, readAll, sample } from '../support/corpus.js';
import { differs } from '../support/expect.js';
import { countGlCalls } from '../support/spy.js';
import { median, time, watch } from './stopwatch.js';

const PAIRS = 9;
/** Few enough that no op has earned a specialised program yet. */
const GENERAL_PAIRS = 3;

/** Each makes a function that runs one frame's ops. */
const OPS = {
  'crops and one-hots'() {
    const image = sample({ shape: [1, 300, 300, 3] });
    const labels = sample({ shape: [40_000], dtype: 'int32' })
      .mod(24)
      .toInt();
    const boxes = tf.tensor2d([0.1, 0.1, 0.9, 0.9, 0.2, 0.3, 0.7, 0.8], [2, 4]);
    return () => [tf.image.cropAndResize(image, boxes, [0, 0], [256, 256]), tf.oneHot(labels, 24)];
  },
  'changing arguments'() {
    const x = sample({ shape: [400, 20] });
    let calls = 0;
    const once = (n) =>
      x.slice([n % 389, 1], [10, 16]).clipByValue(-1, n / 1e4).pad([[1, 1], [1, 1]], n); // prettier-ignore
    return () => Array.from({ length: 100 }, () => once(calls++)).at(-1);
  },
};

/** Gives a function that runs and reads one frame, and tells how long its script took. */
export async function contender(name, isWarmed) {
  const spec = CORPUS[name];
  const model = spec && (await load(spec));
  const values = spec && sample(spec).dataSync();
  const run = spec ? () => model.predict(tf.tensor(values, spec.shape)) : OPS[name]();
  const frame = async () => {
    const start = performance.now();
    const outputs = tf.tidy(run);
    return { scriptMs: performance.now() - start, values: await readAll(outputs) };
  };
  const report = await (isWarmed ? tfWarmup.warmup(frame, { cache: false }) : frame());
  return { frame, report, countCalls: () => countGlCalls(frame) };
}

async function stockCopy(name) {
  const frame = Object.assign(document.createElement('iframe'), { src: location.href });
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  const module = await frame.contentWindow.eval(`import(${JSON.stringify(import.meta.url)})`);
  return module.contender(name, false);
}

export async function run(name) {
  const stock = await stockCopy(name);
  const firstStock = await time(stock.frame);
  const ours = await contender(name, true);

  // They take turns, so that the machine's drift falls on both.
  const takeTurns = async (count) => {
    const pairs = [];
    while (pairs.length < count) pairs.push([await time(ours.frame), await time(stock.frame)]);
    return pairs;
  };
  const ratioIn = (pairs, of) => median(pairs.map(([a, b]) => of(a) / of(b)));
  const general = ratioIn(await takeTurns(GENERAL_PAIRS), ({ ms }) => ms);
  const building = await watch(() => ours.report.specialised);
  const figures = {
    specialised: building.value,
    freezeMs: building.freezeMs,
    settleS: building.ms / 1000,
  };
  const turns = await takeTurns(PAIRS);
  const ratio = (of) => ratioIn(turns, of);
  const [[last]] = turns.slice(-1);
  const isSame = !differs(last.value.values, firstStock.value.values, 0);
  return {
    ...figures,
    general,
    settled: ratio(({ ms }) => ms),
    script: ratio(({ value }) => value.scriptMs),
    calls:
      median([await ours.countCalls(), await ours.countCalls(), await ours.countCalls()]) /
      (await stock.countCalls()),
    same: name === 'changing arguments' ? '' : isSame ? 'yes' : 'no',
  };
}
