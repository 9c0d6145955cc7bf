import { CORPUS } from '../support/corpus.js';
import { geomean, table } from './table.js';

export const ABOUT =
  'A warmed model takes turns with a stock copy: on its general programs, and again once `report.specialised` ' +
  'has built the rest. A row may be a few ops, and no model.';

const OPS = ['crops and one-hots', 'changing arguments'];

export const cells = ({ browsers, models = [...Object.keys(CORPUS), ...OPS] }) =>
  browsers.flatMap((browser) => models.map((model) => ({ browser, model })));

export const measure = ({ model }, visit) => visit('steady', 'run', model);

export function report(rows) {
  const means = [...new Set(rows.map(({ browser }) => browser))].map((browser) => {
    const models = rows.filter((row) => row.browser === browser && row.model in CORPUS);
    const meanOf = (field) => [field, geomean(models.map((row) => row[field]))];
    return {
      browser,
      model: 'Geometric mean',
      ...Object.fromEntries(['general', 'settled', 'calls'].map(meanOf)),
    };
  });
  return [
    table([...rows, ...means], {
      browser: 'Browser',
      model: 'Model',
      general: 'General / stock',
      settled: 'Settled / stock',
      script: 'Script / stock',
      calls: 'GL calls / stock',
      specialised: 'Specialised',
      settleS: 'Built in, s',
      freezeMs: 'Longest freeze',
      same: 'Same bits',
    }),
  ];
}
