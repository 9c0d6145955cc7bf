import { cellTable, everyCell, ratioTable } from './compare.js';
import { METHODS } from './methods.js';

export const ABOUT =
  'A first visit with a bridge, timed from model loaded. The figures from the hand-over on are ' +
  'of another first visit, in which the app serves a frame every 200 ms.';

export const reuses = ({ method }) => (method === 'bridge' ? undefined : 'first-visit');

export const cells = (choice) => everyCell(choice, ['recipe', 'wasm', 'warmup', 'bridge']);

export const isSlow = ({ method }) => METHODS[method].slow;

export async function measure(cell, visit, { visitors }) {
  const figures = await visitors.arrive(cell);
  if (cell.method !== 'bridge') return figures;
  return { ...figures, ...(await visit('bridge', 'serve', cell.model)) };
}

const warmupMs = (row) => row?.firstResultMs - row?.firstMs;

export const report = (rows) => [
  ratioTable(
    rows,
    [
      [
        'first result: bridge / wasm',
        (of) => of('bridge')?.firstResultMs / of('wasm')?.firstResultMs,
      ],
      ['hand-over / warmup', (of) => of('bridge')?.handOverMs / warmupMs(of('warmup'))],
      [
        'after the hand-over: first / steady',
        (of) => of('bridge')?.nextMs / of('bridge')?.nextSteadyMs,
      ],
    ],
    [['recipe', 'bridge']],
  ),
  cellTable(rows, {
    handOverMs: 'Hand-over',
    frames: 'Frames',
    longestFrameMs: 'Longest frame',
    nextMs: 'First after',
    nextSteadyMs: 'Steady after',
    nextPrograms: 'Links after',
    leftOver: 'Left over',
  }),
];
