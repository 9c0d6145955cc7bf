import { CORPUS, load, readAll, sample } from '../support/corpus.js';
import { differs } from '../support/expect.js';
import { countGlCalls, spy } from '../support/spy.js';
import { median, time, watch } from './stopwatch.js';

const PAIRS = 9;
const LONGEST_MS = 60_000;
/** The loop has settled once it has linked nothing for this long. */
const QUIET_MS = 6000;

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
  await (isWarmed ? tfWarmup.warmup(frame, { cache: false }) : frame());
  return { frame, countCalls: () => countGlCalls(frame) };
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
  let [specialised, lastLink, longestMs] = [0, 0, 0];
  const ours = await contender(name, true);
  const loopStart = performance.now();
  const general = await time(ours.frame);
  spy(WebGL2RenderingContext.prototype, 'linkProgram', () => {
    specialised++;
    lastLink = performance.now();
  });
  const { freezeMs } = await watch(async () => {
    const end = () => Math.min(loopStart + LONGEST_MS, Math.max(loopStart, lastLink) + QUIET_MS);
    while (performance.now() < end()) longestMs = Math.max(longestMs, (await time(ours.frame)).ms);
  });
  const figures = { specialised, freezeMs, settleS: Math.max(0, lastLink - loopStart) / 1000 };

  // They take turns, so that the machine's drift falls on both.
  const turn = async () => [await time(ours.frame), await time(stock.frame)];
  const turns = [];
  while (turns.length < PAIRS) turns.push(await turn());
  const ratio = (of) => median(turns.map(([a, b]) => of(a) / of(b)));
  const [[last]] = turns.slice(-1);
  const isSame = !differs(last.value.values, firstStock.value.values, 0);
  return {
    ...figures,
    general: general.ms / median(turns.map(([, b]) => b.ms)),
    settled: ratio(({ ms }) => ms),
    script: ratio(({ value }) => value.scriptMs),
    calls:
      median([await ours.countCalls(), await ours.countCalls(), await ours.countCalls()]) /
      (await stock.countCalls()),
    lateMs: longestMs - general.ms,
    same: name === 'changing arguments' ? '' : isSame ? 'yes' : 'no',
  };
}
