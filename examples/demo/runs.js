// The three ways to a first result, and how one is timed.

/** Lets the download and the frame's scripts settle, and shows the ball moving. */
const SETTLE_MS = 500;

/** Each `go` calls `answer` for an inference. Its last one is on the GPU. */
export const RUNS = [
  {
    name: 'Cold',
    code: 'model.predict(x)',
    go: (app, answer) => answer(),
  },
  {
    name: 'warmup',
    code: 'await warmup(model)',
    async go(app, answer) {
      const report = await app.warmup();
      await answer();
      return report;
    },
  },
  {
    name: 'bridge',
    code: 'await bridge(model)',
    async go(app, answer) {
      const { warmed } = await app.bridge();
      await answer();
      const report = await warmed;
      await answer();
      return report;
    },
  },
];

/** Notes each gap between timers as `[start, length]`, until the result is called. */
function watchGaps(start) {
  const gaps = [];
  let last = start;
  const beat = () => {
    const now = performance.now();
    gaps.push([last - start, now - last]);
    last = now;
  };
  const timer = setInterval(beat, 4);
  return () => {
    clearInterval(timer);
    beat();
    return gaps;
  };
}

async function timed({ name, go }, app, onAnswer) {
  const start = performance.now();
  const answers = [];
  async function answer() {
    const asked = performance.now();
    const outputs = await app.infer();
    const now = performance.now();
    answers.push({ outputs, atMs: now - start, tookMs: now - asked });
    onAnswer(outputs);
  }

  const stopWatching = watchGaps(start);
  let gaps;
  const report = await go(app, answer).finally(() => (gaps = stopWatching()));
  const freezeMs = gaps.reduce((longest, [, ms]) => Math.max(longest, ms), 0);
  return { name, first: answers[0], gpu: answers.at(-1), gaps, freezeMs, report };
}

/** Gives `work` the window of a new frame, in which TF.js starts afresh. */
export async function inNewFrame(work) {
  const frame = Object.assign(document.createElement('iframe'), { src: 'run.html', hidden: true });
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  try {
    if (!frame.contentWindow.tfWarmup) throw new Error('The demo is not built: use npm run demo.');
    return await work(frame.contentWindow);
  } finally {
    frame.remove();
  }
}

/** Makes one of `RUNS`. The clock starts once the model has loaded. */
export const perform = (run, model, input, onAnswer) =>
  inNewFrame(async ({ prepare }) => {
    const app = await prepare(model, input);
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    return timed(run, app, onAnswer);
  });
