import { CORPUS } from '../support/corpus.js';
import { cellTable, everyCell, ratioTable } from './compare.js';
import { METHODS } from './methods.js';

export const ABOUT =
  'A first visit on a 20 Mbit/s line, timed from the start of the download. That is the model, ' +
  "and before it this library's script or WASM's, gzipped. TF.js has loaded already.";

export const PAGE = '/test/support/blank.html';

const LARGE = ['movenet', 'faceres'];

export const cells = (choice) =>
  everyCell({ ...choice, models: choice.models ?? [...Object.keys(CORPUS), 'faceres'] }, [
    'compile-only',
    'wasm',
    'warmup',
  ]);

export const isSlow = ({ method }) => METHODS[method].slow;

export function measure({ model, method }, visit, { site }) {
  Object.assign(site, { bytesPerSecond: 20e6 / 8, alsoSlow: /tfjs-warmup|wasm/ });
  return visit('download', 'run', model, method);
}

const overWasm = (of) => of('warmup')?.firstResultMs / of('wasm')?.firstResultMs;

export const report = (rows) => [
  ratioTable(
    rows,
    [
      ['first result: warmup / wasm', overWasm],
      ['the same, from 4 MB', (of) => (LARGE.includes(of('warmup')?.model) ? overWasm(of) : NaN)],
    ],
    [['compile-only', 'warmup']],
  ),
];

export const details = (rows) =>
  cellTable(rows, { programs: 'Programs', firstPrograms: 'In first' });
