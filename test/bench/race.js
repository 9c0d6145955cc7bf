import { everyCell, ratioTable } from './compare.js';
import { median } from './stopwatch.js';
import { table } from './table.js';

export const ABOUT =
  'From the start of the page, an app loads a model and loops for 20 s: on a new profile, and again ' +
  'after a restart. Every ratio is a gain over plain TF.js, so more than 1 is better.';

const SECONDS = 20;

export const cells = (choice) => everyCell(choice, ['plain', 'warmup']);

const countBy = ({ results }, seconds) => results.filter((ms) => ms <= 1000 * seconds).length;

export async function measure(cell, _, { visitors }) {
  const first = await visitors.arrive(cell, { seconds: SECONDS });
  const back = await visitors.comeBack(cell, { seconds: SECONDS, least: 50 });
  const frames = back.results.map((ms, index) => ms - (back.results[index - 1] ?? back.readyMs));
  return {
    firstMs: first.results[0],
    freezeMs: first.freezeMs,
    by10: countBy(first, 10),
    by20: countBy(first, 20),
    specialised: first.specialised,
    backFirstMs: back.results[0],
    tenthMs: back.results[9],
    fiftiethMs: back.results[49],
    backBy20: countBy(back, 20),
    earlyFrameMs: (back.results[4] - back.readyMs) / 5,
    frameMs: median(frames.slice(5)),
  };
}

const sooner = (field) => (of) => of('plain')?.[field] / of('warmup')?.[field];

export const report = (rows) => [
  ratioTable(
    rows,
    [
      ['first visit: first result', sooner('firstMs')],
      ['first visit: freeze', sooner('freezeMs')],
      ['return: 10th result', sooner('tenthMs')],
      ['return: 50th result', sooner('fiftiethMs')],
      ['return: results by 20 s', (of) => 1 / sooner('backBy20')(of)],
      [
        "return: first five frames, against plain's later ones",
        (of) => of('plain')?.frameMs / of('warmup')?.earlyFrameMs,
      ],
    ],
    [],
  ),
  table(rows, {
    browser: 'Browser',
    model: 'Model',
    method: 'Method',
    firstMs: 'First result',
    freezeMs: 'Freeze',
    by10: 'By 10 s',
    by20: 'By 20 s',
    specialised: 'Specialised by then',
    backFirstMs: 'Return: first',
    tenthMs: '10th',
    backBy20: 'By 20 s',
    frameMs: 'Frame',
  }),
];
