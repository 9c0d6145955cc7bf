import { withProfile } from '../../scripts/launch.js';
import { serve } from '../../scripts/serve.js';
import { callInPage } from '../support/call-in-page.js';
import { describeBrowser, describeSetting } from './setting.js';
import { median } from './stopwatch.js';
import { formatCell } from './table.js';
import { Visitors } from './visitors.js';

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
 * The cells in the order of running, each as often as it is run. One model's methods take turns
 * before the next model starts, so that the machine's drift falls on them alike.
 */
function schedule(cells, countOf) {
  const groupOf = ({ browser, device, model }) => `${browser} ${device} ${model}`;
  return [...new Set(cells.map(groupOf))].flatMap((name) => {
    const group = cells.filter((cell) => groupOf(cell) === name);
    const rounds = Math.max(...group.map(countOf));
    return Array.from({ length: rounds }, (_, round) =>
      group.filter((cell) => round < countOf(cell)),
    ).flat();
  });
}

const labelOf = (cell) => Object.values(cell).join(', ');

const summarise = (figures) =>
  Object.entries(figures)
    .filter(([field, value]) => !/answer$/i.test(field) && value !== '')
    .map(([field, value]) => `${field}=${formatCell(value)}`)
    .join(' ');

/**
 * Runs suites. A suite is a module with `ABOUT`, `cells`, `measure` and `report`. It may also have
 * `PAGE`, `PROFILE` for its profiles' options, and `isSlow`, without which every cell is slow.
 * `details` may give a table of every cell, which is shown and not saved.
 * `reuses(cell)` may name a suite whose figures for that cell will do, if it has run before.
 */
export class Runner {
  #browsers = new Set();
  #visitors = new Visitors((...args) => this.#callOn(...args));
  /** By suite, the figures of each run of each cell, by the cell's label. */
  #measured = new Map();
  #choice;
  #counts;

  constructor(choice, counts) {
    this.#choice = choice;
    this.#counts = counts;
  }

  /** Gives a suite's section of the results. A run that fails is listed there, and the rest go on. */
  async run(name) {
    const suite = await import(`./${name}.js`);
    const { isSlow = () => true } = suite;
    const { runs, slowRuns } = this.#counts;
    const cells = suite.cells(this.#choice);
    const earlier = (cell) => this.#measured.get(suite.reuses?.(cell))?.get(labelOf(cell)) ?? [];
    const results = new Map(cells.map((cell) => [cell, earlier(cell)]));
    const wanted = cells.filter((cell) => !results.get(cell).length);
    const turns = schedule(wanted, (cell) => (isSlow(cell) ? slowRuns : runs));
    const failures = [];
    const start = performance.now();
    this.#browsers.clear();

    for (const [index, cell] of turns.entries()) {
      const label = labelOf(cell);
      const seconds = Math.round((performance.now() - start) / 1000);
      console.error(`[${name} ${index + 1}/${turns.length}, ${seconds} s] ${label}`);
      try {
        const figures = await this.#measure(suite, cell);
        results.get(cell).push(figures);
        console.error(`  ${summarise(figures)}`);
      } catch (error) {
        console.error(error);
        failures.push(`**A run failed, and is left out:** ${label}.`);
      }
    }

    this.#measured.set(name, new Map(cells.map((cell) => [labelOf(cell), results.get(cell)])));
    const rows = [...results]
      .filter(([, figures]) => figures.length)
      .map(([cell, figures]) => ({ ...cell, runs: figures.length, ...medians(figures) }));
    const setting = describeSetting(this.#browsers, this.#counts);
    const parts = [`## ${name}`, suite.ABOUT, setting, ...failures, ...suite.report(rows)];
    return {
      section: parts.join('\n\n'),
      details: suite.details?.(rows),
      failed: failures.length > 0,
    };
  }

  close() {
    return this.#visitors.close();
  }

  /** Offers the suite a new server and a new profile, whose browser starts only if it is used. */
  async #measure(suite, cell) {
    const site = await serve();
    const url = site.url + (suite.PAGE ?? '/test/support/page.html');
    const visitIn =
      (profile) =>
      (...call) =>
        this.#callOn(profile, url, ...call);
    const measure = (profile) =>
      suite.measure(cell, visitIn(profile), {
        site,
        visitIn,
        visitors: this.#visitors,
        counts: this.#counts,
      });
    return withProfile(cell.browser, measure, suite.PROFILE).finally(site.close);
  }

  async #callOn(profile, url, module, ...call) {
    const page = await profile.open(url);
    const result = await callInPage(page, `/test/bench/${module}.page.js`, ...call);
    this.#browsers.add(await describeBrowser(page));
    await page.close();
    return result;
  }
}
