import { parseArgs } from 'node:util';
import { NO_WEBKIT, setUp } from '../../scripts/setup.js';
import { DEVICES } from './driver-model/devices.js';
import { METHODS } from './methods.js';

const USUAL_SUITES = [
  'devices',
  'download',
  'first-visit',
  'race',
  'return-visit',
  'steady',
  'fast-driver',
  'webgpu',
  'bridge',
];
const OTHER_SUITES = [
  'profile',
  'wrappers',
  'old-apps',
  'head-start',
  'lost-cache',
  'backends',
  'measure',
];
const SUITES = [...USUAL_SUITES, ...OTHER_SUITES];
const USAGE = `npm run bench -- [SUITE]...
  By default:     ${USUAL_SUITES.join(', ')}
  Only by name:   ${OTHER_SUITES.join(', ')}
  --browser NAME  chromium, firefox, webkit or swiftshader; may be repeated
  --device NAME   one modelled device only; may be repeated
  --model NAME    one model only; may be repeated
  --method NAME   one method only; may be repeated. The default suites have:
                  ${Object.keys(METHODS).join(', ')}
  --runs N        the runs that a quick cell's median is taken over (default 3)
  --slow-runs N   the same for slow cells: first visits with TF.js's own shaders,
                  WebGPU, and the suites that run only by name (default 1)
  --seconds N     for how long an app loops on a modelled device (default 6)
  --write         save each suite's tables in docs/results.md
  --no-build      use the build that is there`;

const many = { type: 'string', multiple: true };
const flag = { type: 'boolean' };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    browser: many,
    device: many,
    model: many,
    method: many,
    runs: { type: 'string', default: '3' },
    'slow-runs': { type: 'string', default: '1' },
    seconds: { type: 'string', default: '6' },
    write: flag,
    'no-build': flag,
    help: flag,
  },
});
const names = positionals.length ? positionals : USUAL_SUITES;
const counts = {
  runs: Number(values.runs),
  slowRuns: Number(values['slow-runs']),
  seconds: Number(values.seconds),
};
const takesMethods = names.some((name) => USUAL_SUITES.includes(name));
const isValid =
  Object.values(counts).every((count) => Number.isInteger(count) && count >= 1) &&
  names.every((name) => SUITES.includes(name)) &&
  (values.device ?? []).every((device) => Object.hasOwn(DEVICES, device)) &&
  !(takesMethods && values.method?.some((method) => !Object.hasOwn(METHODS, method)));
if (values.help || !isValid) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

const asked = values.browser ?? ['chromium', 'firefox', 'swiftshader', 'webkit'];
const webkit = asked.includes('webkit');
const { browsers } = await setUp({
  build: !values['no-build'],
  anyBrowser: !!values.browser,
  webkit,
});
const leftOut = webkit && !browsers.includes('webkit') ? 'webkit' : undefined;
if (leftOut) console.log(NO_WEBKIT);
// These need the packages and the build, which a fresh clone has only now.
const { Runner } = await import('./suite.js');
const { saveSection } = await import('./results.js');

const choice = {
  browsers: asked.filter((name) => name !== leftOut),
  devices: values.device,
  models: values.model,
  methods: values.method,
};
const runner = new Runner(choice, counts);
try {
  for (const name of names) {
    const { section, details = '', failed } = await runner.run(name);
    console.log(`\n${section}\n\n${details}`);
    if (values.write) await saveSection(name, section, SUITES);
    if (failed) process.exitCode = 1;
  }
} finally {
  await runner.close();
}
