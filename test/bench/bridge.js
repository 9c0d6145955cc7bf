import { cellTable, everyCell, ratioTable } from './compare.js';
import { METHODS } from './methods.js';

export const ABOUT =
  'A first visit with a bridge, timed from model loaded. In the rows of a loop, the app infers ' +
  'without a pause until the hand-over: as fast as it can, or at each frame of a video.';

const LOOPS = ['a tight loop', 'a video'];

export const reuses = ({ method }) =>
  ['compile-only', 'warmup'].includes(method) ? 'first-visit' : undefined;

export const cells = (choice) =>
  everyCell(choice, ['compile-only', 'wasm', 'warmup', 'bridge', ...LOOPS]);

export const isSlow = ({ method }) => METHODS[method].slow;

export const measure = ({ model, method }, visit) =>
  LOOPS.includes(method)
    ? visit('bridge', 'serve', model, method)
    : visit('visit', 'run', model, method);

const warmupMs = (row) => row?.firstResultMs - row?.firstMs;

export const report = (rows) => [
  ratioTable(
    rows,
    [
      [
        'first result: bridge / wasm',
        (of) => of('bridge')?.firstResultMs / of('wasm')?.firstResultMs,
      ],
      ...LOOPS.map((loop) => [
        `hand-over under ${loop} / warmup`,
        (of) => of(loop)?.handOverMs / warmupMs(of('warmup')),
      ]),
      ["WASM's share of the arithmetic, %", (of) => 100 * of(LOOPS[0])?.wasmShare],
    ],
    [['compile-only', 'bridge']],
  ),
];

export const details = (rows) =>
  cellTable(rows, {
    handOverMs: 'Hand-over',
    frames: 'Frames',
    nextPrograms: 'Links after',
    leftOver: 'Left over',
  });
