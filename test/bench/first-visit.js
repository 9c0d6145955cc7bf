import { cellTable, everyCell, ratioTable } from './compare.js';
import { METHODS } from './methods.js';

export const ABOUT =
  'A first visit, on a new profile with an empty driver cache, timed from model loaded.';

export const cells = (choice) => everyCell(choice, ['plain', 'recipe', 'warmup']);

export const isSlow = ({ method }) => METHODS[method].slow;

export function measure(cell, _, { visitors }) {
  const { method } = cell;
  return visitors.arrive(cell, { steady: !METHODS[method].baseline, turns: method === 'plain' });
}

export const report = (rows) => [
  ratioTable(rows, [
    ['after warmup: first / steady', (of) => of('warmup')?.firstMs / of('warmup')?.steadyMs],
    ['steady, taking turns: warmup / plain', (of) => of('plain')?.steadyRatio],
    ['GPU bytes: warmup / plain', (of) => of('warmup')?.gpuMB / of('plain')?.gpuMB],
  ]),
  cellTable(rows, {
    steadyMs: 'Steady',
    frameGapMs: 'Frame gap',
    programs: 'Programs',
    firstPrograms: 'In first',
    gpuMB: 'GPU MB',
    leaked: 'Leaked',
    same: 'Same bits',
  }),
];
