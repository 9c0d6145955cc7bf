// A first visit: warmup against plain predict and TF.js's own recipe.
import { CORPUS } from '../support/corpus.js';
import { geomean, table } from './table.js';

const METHODS = ['plain', 'recipe', 'recipe+uniforms', 'warmup', 'warmup eager'];

export function cells({ browsers, models = Object.keys(CORPUS), methods = METHODS }) {
  return browsers.flatMap((browser) =>
    models.flatMap((model) => methods.map((method) => ({ browser, model, method }))),
  );
}

export const measure = ({ model, method }, visit) => visit('cold-start', 'run', model, method);

export function report(rows) {
  const find = ({ browser, model }, method) =>
    rows.find((row) => row.browser === browser && row.model === model && row.method === method);
  for (const row of rows) {
    const plain = find(row, 'plain');
    row.same = plain && (row.answer === plain.answer ? 'yes' : 'no');
  }
  const ratio = (label, browser, [top, topField], [bottom, bottomField = topField]) => {
    const tops = rows.filter(
      (row) => row.browser === browser && row.method === top && find(row, bottom),
    );
    const values = tops.map(
      (row) => row[topField] / (bottomField ? find(row, bottom)[bottomField] : 1),
    );
    const range = { least: Math.min(...values), most: Math.max(...values) };
    return values.length ? [{ browser, label, mean: geomean(values), ...range }] : [];
  };
  const result = 'firstResultMs';
  const ratios = [...new Set(rows.map((row) => row.browser))].flatMap((browser) =>
    [
      ['first result: recipe / warmup', ['recipe', result], ['warmup']],
      ['first result: recipe / eager', ['recipe', result], ['warmup eager']],
      ['first result: recipe+uniforms / eager', ['recipe+uniforms', result], ['warmup eager']],
      ['first result: warmup / eager', ['warmup', result], ['warmup eager']],
      ['freeze: recipe / warmup', ['recipe', 'freezeMs'], ['warmup']],
      ['freeze: recipe / eager', ['recipe', 'freezeMs'], ['warmup eager']],
      ['after warmup: first / steady', ['warmup', 'firstMs'], ['warmup', 'steadyMs']],
      ['steady, taking turns: warmup / plain', ['plain', 'steadyRatio'], ['plain', null]],
      ['GPU bytes: warmup / plain', ['warmup', 'gpuMB'], ['plain']],
    ].flatMap(([label, top, bottom]) => ratio(label, browser, top, bottom)),
  );
  return [
    table(ratios, {
      browser: 'Browser',
      label: 'Ratio',
      mean: 'Geometric mean',
      least: 'Least',
      most: 'Most',
    }),
    table(rows, {
      browser: 'Browser',
      model: 'Model',
      method: 'Method',
      firstResultMs: 'First result',
      firstMs: 'First',
      steadyMs: 'Steady',
      freezeMs: 'Freeze',
      frameGapMs: 'Frame gap',
      programs: 'Programs',
      firstPrograms: 'In first',
      gpuMB: 'GPU MB',
      leaked: 'Leaked',
      same: 'Same bits',
    }),
  ];
}
