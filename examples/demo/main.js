import { CORPUS } from '/test/support/corpus.js';
import { showFigures, showOps, showTimeline } from './view.js';

const $ = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const say = (text) => ($('[role=status]').textContent = text);

/** Moves a run's ball from script, so that it stops when the main thread does. */
function animate(section) {
  const { style } = section.querySelector('.ball');
  let request = requestAnimationFrame(function step(time) {
    style.marginLeft = `${50 - 50 * Math.cos(time / 300)}%`;
    request = requestAnimationFrame(step);
  });
  return () => cancelAnimationFrame(request);
}

/** Runs `work`, and notes each gap between timers as `[start, length]`. */
async function withGaps(work) {
  const start = performance.now();
  const gaps = [];
  let last = start;
  const beat = () => {
    gaps.push([last - start, performance.now() - last]);
    last = performance.now();
  };
  const timer = setInterval(beat, 4);
  const result = await work().finally(() => clearInterval(timer));
  beat();
  return {
    ...result,
    gaps,
    totalMs: last - start,
    freezeMs: Math.max(...gaps.map(([, ms]) => ms)),
  };
}

async function run(kind, model) {
  const section = $(`#${kind}`);
  const bar = section.querySelector('progress');
  const frame = Object.assign(document.createElement('iframe'), { src: 'run.html', hidden: true });
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  const stop = animate(section);
  try {
    const app = await frame.contentWindow.prepare(model);
    await sleep(700);
    const result = await withGaps(async () => {
      const report =
        kind === 'warm' ? await app.warm(({ fraction }) => (bar.value = fraction)) : null;
      const start = performance.now();
      const answers = await app.infer();
      return { report, answers, firstMs: performance.now() - start, renderer: app.renderer };
    });
    bar.value = 1;
    showFigures(section, result);
    return result;
  } finally {
    stop();
    frame.remove();
  }
}

async function compare(model) {
  $('#results').hidden = true;
  for (const bar of document.querySelectorAll('progress')) bar.value = 0;
  for (const list of document.querySelectorAll('dl')) list.replaceChildren();
  say('Running cold. The page will freeze.');
  const cold = await run('cold', model);
  say('Running warmed.');
  const warm = await run('warm', model);

  const pairs = cold.answers.flatMap((values, i) =>
    Array.from(values, (x, j) => [x, warm.answers[i][j]]),
  );
  const most = pairs.reduce((sofar, [a, b]) => Math.max(sofar, Math.abs(a - b)), 0);
  showTimeline($('#timeline'), { Cold: cold, Warmed: warm });
  showOps($('tbody'), warm.report.ops);
  const software = /llvmpipe|swiftshader/i.test(warm.renderer) ? ' (software GL)' : '';
  $('#renderer').textContent = `Renderer: ${warm.renderer}${software}`;
  $('#results').hidden = false;
  say(
    most
      ? `Done. The answers differ by at most ${most}.`
      : 'Done. Both runs gave the same answers.',
  );
}

$('select').append(
  ...Object.keys(CORPUS).map(
    (name) => new Option(name, name, name === 'facemesh', name === 'facemesh'),
  ),
);
$('form').onsubmit = async (event) => {
  event.preventDefault();
  const button = $('button');
  // A disabled button would lose the keyboard's focus.
  if (button.ariaDisabled === 'true') return;
  button.ariaDisabled = 'true';
  await compare($('select').value).catch((error) => say(`Failed: ${error.message}`));
  button.ariaDisabled = 'false';
};
