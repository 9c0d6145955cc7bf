import { withProfile } from '../../scripts/launch.js';
import { CORPUS, UNTUNED } from '../support/corpus.js';
import { DEVICES, environmentOf } from './driver-model/devices.js';
import { median } from './stopwatch.js';
import { geomean, table } from './table.js';
import { endVisit, LINGER_MS } from './visitors.js';

export const ABOUT =
  "Real browsers on a **modelled** driver that has a real device's costs. From the start of the page, an " +
  'app loads a model and loops: on a new profile, and then on return visits, whose median is taken. ' +
  'A ratio is a geometric mean over the models, with the worst model in brackets.';

/** On a slow GPU, a first visit loops for longer, so that there is time to specialise. */
const SLOW_GPU_SECONDS = 15;

export function cells({ browsers, devices = Object.keys(DEVICES), models, methods }) {
  if (process.platform !== 'linux') return [];
  return devices
    .filter((device) => browsers.includes(DEVICES[device].browser))
    .flatMap((device) =>
      (models ?? Object.keys({ ...CORPUS, ...UNTUNED })).flatMap((model) =>
        (methods ?? ['plain', 'warmup', 'install']).map((method) => ({
          browser: DEVICES[device].browser,
          device,
          model,
          method,
        })),
      ),
    );
}

function figuresOf({ results, freezeMs }) {
  const frames = results.slice(1).map((ms, index) => ms - results[index]);
  const meanMs = (results.at(-1) - results[0]) / frames.length;
  return { firstMs: results[0], meanMs, worstMs: Math.max(...frames), freezeMs };
}

const primed = new Set();

export async function measure({ browser, device, model, method }, _, { visitIn, counts }) {
  const env = await environmentOf(device);
  const isSlow = env.SLOW_GPU === '1';
  const visit = async (profile, loop) => {
    const figures = await visitIn(profile)('race', 'run', model, method, loop);
    await endVisit(profile, browser);
    return figures;
  };

  // Mesa compiles whatever is really drawn. An untimed visit puts that in its cache.
  const drawn = [browser, isSlow, model, method === 'plain'].join();
  if (!primed.has(drawn) && (isSlow || method !== 'plain')) {
    primed.add(drawn);
    const free = { env: { ...env, LINK_MS: '0', FIRST_DRAW_MS: '0' } };
    await withProfile(browser, (profile) => visit(profile, {}), free);
  }

  const visitAndReturn = async (profile) => {
    const loopSeconds = isSlow ? SLOW_GPU_SECONDS : counts.seconds;
    const first = await visit(profile, { loopSeconds, lingerMs: LINGER_MS });
    const returns = [];
    while (returns.length < counts.runs) {
      returns.push(figuresOf(await visit(profile, { loopSeconds: counts.seconds })));
    }
    const back = Object.keys(returns[0]).map((field) => [
      `back ${field}`,
      median(returns.map((figures) => figures[field])),
    ]);
    return { ...figuresOf(first), specialised: first.specialised, ...Object.fromEntries(back) };
  };
  return withProfile(browser, visitAndReturn, { env });
}

const sooner = (field) => (ours, plain) => plain[field] / ours[field];
const overPlain = (field) => (ours, plain) => ours[field] / plain[field];
const lateness = (field) => (ours, plain) => ours[field] - plain[field];

const ratios = (worstOf) => (values) =>
  `${geomean(values).toFixed(2)} (${worstOf(...values).toFixed(2)})`;

/** Each column's figure for one model, and how the models' figures are summed up. */
const COLUMNS = {
  'First visit: times sooner': [sooner('firstMs'), ratios(Math.min)],
  'Return: times sooner': [sooner('back firstMs'), ratios(Math.min)],
  "First visit: mean frame, over plain's": [overPlain('meanMs'), ratios(Math.max)],
  "Return: mean frame, over plain's": [overPlain('back meanMs'), ratios(Math.max)],
  "Worst frame, ms past plain's": [
    (...pair) => Math.max(lateness('worstMs')(...pair), lateness('back worstMs')(...pair)),
    (values) => Math.round(Math.max(...values)),
  ],
};

export function report(rows) {
  const plainOf = ({ device, model }) =>
    rows.find((row) => row.device === device && row.model === model && row.method === 'plain');
  const groups = new Map();
  for (const row of rows.filter((each) => each.method !== 'plain' && plainOf(each))) {
    const name = `${row.device}, ${row.method}`;
    groups.set(name, [...(groups.get(name) ?? []), row]);
  }
  const lines = [...groups].map(([name, group]) => {
    const figures = Object.entries(COLUMNS).map(([heading, [figureOf, sumUp]]) => [
      heading,
      sumUp(group.map((row) => figureOf(row, plainOf(row)))),
    ]);
    return { name, ...Object.fromEntries(figures) };
  });
  const headings = Object.fromEntries(Object.keys(COLUMNS).map((heading) => [heading, heading]));
  return [
    `Models: ${[...new Set(rows.map(({ model }) => model))].join(', ')}.`,
    table(lines, { name: 'Modelled device', ...headings }),
  ];
}

export const details = (rows) =>
  table(rows, {
    device: 'Modelled device',
    model: 'Model',
    method: 'Method',
    firstMs: 'First result',
    freezeMs: 'Freeze',
    meanMs: 'Mean frame',
    worstMs: 'Worst',
    specialised: 'Specialised',
    'back firstMs': 'Return: first result',
    'back meanMs': 'Mean frame',
    'back worstMs': 'Worst',
  });
