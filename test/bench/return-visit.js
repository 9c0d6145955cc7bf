import { cellTable, everyCell, ratioTable } from './compare.js';

export const ABOUT =
  "A return visit with the driver's cache on, timed from model loaded. Each method has a profile " +
  'of its own, primed by its own first visit, and the browser restarts before every run.';

export const cells = (choice) => everyCell(choice, ['plain', 'warmup']);

export const isSlow = () => false;

export const measure = (cell, _, { visitors }) => visitors.comeBack(cell);

export const report = (rows) => [
  ratioTable(rows),
  cellTable(rows, { programs: 'Programs', firstPrograms: 'In first', same: 'Same bits' }),
];
