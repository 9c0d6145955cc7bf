import { OLD_APPS, oldAppFiles } from '../support/old-apps.js';
import { table } from './table.js';

export const ABOUT = 'A first visit to apps on TF.js 1 and 2, timed from model loaded.';

export const PAGE = '/test/support/blank.html';

export const cells = ({ browsers, models = OLD_APPS, methods = ['plain', 'install', 'warmup'] }) =>
  browsers.flatMap((browser) =>
    models.flatMap((model) => methods.map((method) => ({ browser, model, method }))),
  );

let files;

export async function measure({ model, method }, visit, { site }) {
  site.files = files ??= await oldAppFiles();
  const { answer, warnings, ...figures } = await visit('old-apps', 'visit', model, method);
  return { ...figures, warnings: warnings.join(), answer: answer.join() };
}

export function report(rows) {
  const withRatios = rows.map((row) => {
    const plain = rows.find((it) => it.browser === row.browser && it.model === row.model);
    const same = row.answer === plain.answer ? 'yes' : 'no';
    return {
      ...row,
      same,
      share: row.programs / plain.programs,
      gain: plain.freezeMs / row.freezeMs,
    };
  });
  return [
    table(withRatios, {
      browser: 'Browser',
      model: 'App',
      method: 'Method',
      firstResultMs: 'First result',
      freezeMs: 'Freeze',
      gain: 'Times shorter',
      programs: 'Programs',
      share: "Share of plain's",
      same: 'Same bits',
      warnings: 'Warnings',
    }),
  ];
}
