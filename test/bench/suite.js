import { withProfile } from '../../scripts/launch.js';
import { serve } from '../../scripts/serve.js';
import { callInPage } from '../support/call-in-page.js';
import { median } from './stopwatch.js';

function medians(results) {
  const pick = (values) =>
    typeof values[0] === 'number'
      ? median(values)
      : new Set(values).size > 1
        ? 'varies'
        : values[0];
  return Object.fromEntries(
    Object.keys(results[0]).map((field) => [field, pick(results.map((r) => r[field]))]),
  );
}

/**
 * Measures each of a suite's cells on a new profile and driver cache, and gives its tables. A whole
 * round is run before the next, so that the machine's drift falls on every method alike.
 */
export async function runSuite(name, choice, runs) {
  const suite = await import(`./${name}.js`);
  const cells = suite.cells(choice);
  const results = cells.map(() => []);
  const renderers = new Set();
  for (let run = 0; run < runs; run++) {
    for (const [index, cell] of cells.entries()) {
      const position = `${run * cells.length + index + 1}/${runs * cells.length}`;
      console.error(`[${name} ${position}] ${Object.values(cell).join(', ')}`);
      const site = await serve();
      const visitIn =
        (profile) =>
        async (module, ...call) => {
          const page = await profile.open(site.url + (suite.PAGE ?? '/test/support/page.html'));
          const result = await callInPage(page, `/test/bench/${module}.page.js`, ...call);
          renderers.add(await callInPage(page, '/test/bench/stopwatch.js', 'renderer'));
          await page.close();
          return result;
        };
      const measure = (profile) => suite.measure(cell, visitIn(profile), { site, visitIn });
      results[index].push(await withProfile(cell.browser, measure).finally(site.close));
    }
  }
  const tables = suite.report(
    cells.map((cell, index) => ({ ...cell, ...medians(results[index]) })),
  );
  const software = /llvmpipe|swiftshader/i.test([...renderers].join())
    ? ' This GL is software.'
    : '';
  const method = `Times in ms; medians of ${runs}. Renderer: ${[...renderers].join('; ')}.${software}`;
  return [method, ...tables].join('\n\n');
}
