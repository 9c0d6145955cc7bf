import { cellTable, everyCell, ratioTable } from './compare.js';

export const ABOUT =
  'A first visit with `GALLIUM_NOOP=1`, timed from model loaded. Mesa then builds no machine code ' +
  'and draws nothing, so there are times and no answers.';

export const PROFILE = { env: { GALLIUM_NOOP: '1' } };

/** SwiftShader is not Mesa, and would ignore the setting. */
export const cells = (choice) =>
  everyCell(choice, ['compile-only', 'warmup']).filter(({ browser }) => browser !== 'swiftshader');

export const isSlow = () => false;

export const measure = ({ model, method }, visit) => visit('visit', 'run', model, method);

export const report = (rows) => [ratioTable(rows)];

export const details = (rows) =>
  cellTable(rows, { programs: 'Programs', firstPrograms: 'In first' });
