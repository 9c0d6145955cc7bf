import { differs } from '../support/expect.js';
import { table } from './table.js';

export const ABOUT = 'A first visit to an app that calls a wrapper library, or a dynamic graph.';

const methodsFor = (model) => [
  'plain',
  ...(model === 'human' ? ['own warmup'] : []),
  'install',
  'warmup',
  ...(model === 'handtrack' ? [] : ['bridge']),
];

function sameness(answer, stockAnswer) {
  if ([answer, stockAnswer].includes('varies')) return 'no';
  const [ours, stock] = [answer, stockAnswer].map((text) => JSON.parse(text));
  if (!stock.length) return 'no';
  if (answer === stockAnswer) return 'every bit';
  const digits = [5, 4, 3, 2].find((count) => !differs(ours, stock, 10 ** -count));
  return digits ? `to 1e-${digits}` : 'no';
}

export function cells({
  browsers,
  models = ['nsfwjs', 'human', 'handtrack', 'face-api'],
  methods,
}) {
  return browsers.flatMap((browser) =>
    models.flatMap((model) =>
      (methods ?? methodsFor(model)).map((method) => ({ browser, model, method })),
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
    row.sooner = plain.firstResultMs / row.firstResultMs;
    row.same = sameness(row.answer, plain.answer);
  }
  return [
    table(rows, {
      browser: 'Browser',
      model: 'App',
      method: 'Method',
      firstResultMs: 'First result',
      sooner: 'Plain first result / this',
      freezeMs: 'Freeze',
      ratio: 'Plain freeze / this',
      programs: 'Programs',
      nextPrograms: 'In next',
      wasmPercent: 'On WASM, %',
      same: 'Same answer',
      warnings: 'Warnings',
    }),
  ];
}
