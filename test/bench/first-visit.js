import { cellTable, everyCell, ratioTable } from './compare.js';
import { METHODS } from './methods.js';

export const ABOUT =
  'A first visit, on a new profile with an empty driver cache, timed from model loaded.';

export const cells = (choice) => everyCell(choice, ['plain', 'compile-only', 'warmup']);

export const isSlow = ({ method }) => METHODS[method].slow;

export const measure = ({ model, method }, visit) =>
  visit('visit', 'run', model, method, { steady: !METHODS[method].baseline });

export const report = (rows) => [
  ratioTable(rows, [
    ['after warmup: first / next', (of) => of('warmup')?.firstMs / of('warmup')?.steadyMs],
    ['GPU bytes: warmup / plain', (of) => of('warmup')?.gpuMB / of('plain')?.gpuMB],
  ]),
];

export const details = (rows) =>
  cellTable(rows, {
    steadyMs: 'Next',
    frameGapMs: 'Frame gap',
    programs: 'Programs',
    firstPrograms: 'In first',
    gpuMB: 'GPU MB',
    leaked: 'Leaked',
    same: 'Same bits',
  });
