import { differs } from '../support/expect.js';
import { table } from './table.js';

export const ABOUT = 'A first visit to an app that calls a wrapper library, or a dynamic graph.';

export function cells({
  browsers,
  models = ['nsfwjs', 'human', 'handtrack', 'face-api'],
  methods,
}) {
  return browsers.flatMap((browser) =>
    models.flatMap((model) =>
      (methods ?? ['plain', ...(model === 'human' ? ['own warmup'] : []), 'warmup']).map(
        (method) => ({ browser, model, method }),
      ),
    ),
  );
}

export const PAGE = '/test/support/no-tf.html';

export const measure = ({ model, method }, visit) => visit('wrappers', 'run', model, method);

export function report(rows) {
  for (const row of rows) {
    const plain = rows.find(
      (r) => r.browser === row.browser && r.model === row.model && r.method === 'plain',
    );
    if (!plain) continue;
    row.ratio = plain.freezeMs / row.freezeMs;
    const [ours, stock] = [row.answer, plain.answer].map((text) =>
      text === 'varies' ? [] : JSON.parse(text),
    );
    row.same =
      !stock.length || differs(ours, stock, 1e-5)
        ? 'no'
        : row.answer === plain.answer
          ? 'every bit'
          : 'to 1e-5';
  }
  return [
    table(rows, {
      browser: 'Browser',
      model: 'App',
      method: 'Method',
      firstResultMs: 'First result',
      freezeMs: 'Freeze',
      ratio: 'Plain freeze / this',
      programs: 'Programs',
      same: 'Same answer',
      warnings: 'Warnings',
    }),
  ];
}
