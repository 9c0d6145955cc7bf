import { everyCell, ratioTable } from './compare.js';
import { table } from './table.js';

export const ABOUT =
  "A return visit with the driver's cache on, timed from before the start of the backend and the " +
  "model's load. `warmup` gets a promise and no key. The browser restarts before every run.";

export const cells = (choice) => everyCell(choice, ['plain', 'warmup', 'install']);

export const isSlow = () => false;

export async function measure(cell, _, { visitors }) {
  const { results, freezeMs, loadMs, readyMs } = await visitors.comeBack(cell);
  const [firstResultMs] = results;
  return {
    firstResultMs,
    freezeMs,
    loadMs,
    warmMs: readyMs - loadMs,
    firstMs: firstResultMs - readyMs,
  };
}

export const report = (rows) => [
  ratioTable(rows),
  table(
    rows.filter(({ method }) => method === 'warmup'),
    {
      browser: 'Browser',
      model: 'Model',
      firstResultMs: 'First result with warmup',
      loadMs: 'Load',
      warmMs: 'Upload, dry run and programs',
      firstMs: 'Inference',
    },
  ),
];
