import { parseArgs } from 'node:util';
import { setUp } from '../../scripts/setup.js';

const SUITES = ['cold-start', 'profile', 'wrappers', 'replay', 'backends', 'measure'];
const USAGE = `npm run bench -- [${SUITES.join(' | ')}]...
  --browser NAME  chromium, firefox or swiftshader; may be repeated
  --model NAME    one model only; may be repeated
  --method NAME   one method only; may be repeated
  --runs N        the runs that each median is taken over (default 3)
  --no-build      use the build that is there`;

const many = { type: 'string', multiple: true };
const flag = { type: 'boolean' };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    browser: many,
    model: many,
    method: many,
    runs: { type: 'string', default: '3' },
    'no-build': flag,
    help: flag,
  },
});
const runs = Number(values.runs);
if (values.help || !(runs >= 1) || positionals.some((name) => !SUITES.includes(name))) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

await setUp({ build: !values['no-build'], anyBrowser: !!values.browser });
const { runSuite } = await import('./suite.js');
const choice = {
  browsers: values.browser ?? ['chromium', 'firefox'],
  models: values.model,
  methods: values.method,
};
for (const name of positionals.length ? positionals : SUITES) {
  console.log(`\n## ${name}\n\n${await runSuite(name, choice, runs)}`);
}
