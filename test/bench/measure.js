import { withProfile } from '../../scripts/launch.js';
import { table } from './table.js';

export const ABOUT =
  'Whether measure() and tune(), within one page, agree with runs on fresh profiles.';

export function cells({ browsers, models = ['facemesh', 'blazeface'] }) {
  return browsers.flatMap((browser) => models.map((model) => ({ browser, model })));
}

const nameOf = ({ backend, flags, genericShaders }) =>
  [backend, ...Object.entries(flags).map((flag) => flag.join('=')), genericShaders ? 'generic' : '']
    .join(' ')
    .trim();

export async function measure({ browser, model }, visit, { visitIn }) {
  const fresh = (...call) =>
    withProfile(browser, (profile) => visitIn(profile)('backends', 'run', model, ...call));
  const { firstMs } = await fresh('webgl');
  const [first, second] = (await visit('backends', 'measureTwice', model)).map(
    (ms) => ms / firstMs,
  );

  const row = { first, second };
  const truth = new Map();
  for (const [goal, field] of [
    ['first-result', 'firstResultMs'],
    ['steady', 'steadyMs'],
  ]) {
    const { best, candidates } = await visit('backends', 'tune', model, goal);
    for (const each of candidates.filter((candidate) => !truth.has(nameOf(candidate)))) {
      const options = { priority: 'eager', genericShaders: each.genericShaders };
      truth.set(nameOf(each), await fresh(each.backend, options, each.flags));
    }
    const overBest = (pick, rivals) =>
      truth.get(nameOf(pick))[field] / Math.min(...rivals.map((x) => truth.get(nameOf(x))[field]));
    // WASM wins by far on software GL, so the ranking of WebGL's flag sets is checked as well.
    const onWebgl = candidates
      .filter(({ backend, status }) => backend === 'webgl' && status === 'ok')
      .sort((a, b) => a[field] - b[field]);
    row[goal] = nameOf(best);
    row[field] = overBest(best, candidates);
    row[`${field}OnWebgl`] = overBest(onWebgl[0], onWebgl);
  }
  return row;
}

export const report = (rows) => [
  table(rows, {
    browser: 'Browser',
    model: 'Model',
    first: 'measure / fresh profile',
    second: 'Second call',
    'first-result': 'tune: first result',
    firstResultMs: 'Pick / best',
    firstResultMsOnWebgl: 'On WebGL',
    steady: 'tune: steady',
    steadyMs: 'Pick / best',
    steadyMsOnWebgl: 'On WebGL',
  }),
];
