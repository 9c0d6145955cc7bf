// What the suites that compare methods share: their cells, their ratios and their tables.
import { CORPUS } from '../support/corpus.js';
import { METHODS } from './methods.js';
import { geomean, table } from './table.js';

const distinct = (rows, field) => [...new Set(rows.map((row) => row[field]))];

export function everyCell({ browsers, models = Object.keys(CORPUS), methods }, usualMethods) {
  return browsers.flatMap((browser) =>
    models.flatMap((model) =>
      (methods ?? usualMethods).map((method) => ({ browser, model, method })),
    ),
  );
}

/** Each baseline of the rows, paired with each of our methods. */
function everyPair(rows) {
  const methods = distinct(rows, 'method');
  const baselines = methods.filter((method) => METHODS[method].baseline);
  const ours = methods.filter((method) => !METHODS[method].baseline);
  return ours.flatMap((method) => baselines.map((baseline) => [baseline, method]));
}

/** The first result and the freeze of each pair's baseline, over those of its method. */
function gains(pairs) {
  return Object.entries({ firstResultMs: 'first result', freezeMs: 'freeze' }).flatMap(
    ([field, label]) =>
      pairs.map(([baseline, method]) => [
        `${label}: ${baseline} / ${method}`,
        (of) => of(baseline)?.[field] / of(method)?.[field],
      ]),
  );
}

const rowOf = (rows, browser, model, method) =>
  rows.find((row) => row.browser === browser && row.model === model && row.method === method);

/**
 * The ratios, a model at a time and as geometric means. Each of `more` is a label and a function
 * that works out one model's ratio, given a way to look up that model's row for a method.
 */
export function ratioTable(rows, more = [], pairs = everyPair(rows)) {
  const models = distinct(rows, 'model');
  const lines = distinct(rows, 'browser').flatMap((browser) =>
    [...gains(pairs), ...more].flatMap(([label, ratio]) => {
      const byModel = models
        .map((model) => [model, ratio((method) => rowOf(rows, browser, model, method))])
        .filter(([, value]) => Number.isFinite(value));
      const values = byModel.map(([, value]) => value);
      if (!values.length) return [];
      const range = { least: Math.min(...values), most: Math.max(...values) };
      return [{ browser, label, mean: geomean(values), ...range, ...Object.fromEntries(byModel) }];
    }),
  );
  return table(lines, {
    browser: 'Browser',
    label: 'Ratio',
    mean: 'Geometric mean',
    least: 'Least',
    most: 'Most',
    ...Object.fromEntries(models.map((model) => [model, model])),
  });
}

/** Every cell's figures, with a suite's own `columns` after those that all have. */
export function cellTable(rows, columns) {
  const withSameness = rows.map((row) => {
    const plain = rowOf(rows, row.browser, row.model, 'plain');
    if (!plain || row === plain) return row;
    return { ...row, same: row.answer !== 'varies' && row.answer === plain.answer ? 'yes' : 'no' };
  });
  return table(withSameness, {
    browser: 'Browser',
    model: 'Model',
    method: 'Method',
    runs: 'Runs',
    firstResultMs: 'First result',
    freezeMs: 'Freeze',
    firstMs: 'First',
    ...columns,
    warnings: 'Warnings',
  });
}
