import { CORPUS } from '../support/corpus.js';
import { table } from './table.js';

export const ABOUT = 'Where the time of a cold start goes.';

export function cells({ browsers: [browser], models = Object.keys(CORPUS) }) {
  return models.map((model) => ({ browser, model }));
}

export const measure = ({ model }, visit) => visit('profile', 'run', model);

export const report = (rows) => [
  table(rows, {
    model: 'Model',
    programs: 'Programs',
    linkMs: 'Linking',
    drawMs: 'First draws',
    convolutionMs: 'Of which convolution, matmul',
    restMs: 'Script and waits',
    firstMs: 'First inference',
  }),
];
