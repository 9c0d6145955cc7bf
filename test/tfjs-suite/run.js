// The command behind `npm run test:tfjs`.
import { parseArgs } from 'node:util';
import { setUp } from '../../scripts/setup.js';
import { MODES } from './modes.js';

const BROWSERS = ['chromium', 'firefox', 'swiftshader'];
const USAGE = `Usage: npm run test:tfjs -- [mode] [options]

  mode              ${Object.keys(MODES).join(', ')}
  --browser <name>  ${BROWSERS.join(', ')}
  --grep <pattern>  Only the specs whose names match
  --shard <i/n>     Only the ith of n parts
  --plant-fault     Make our shaders wrong, to see the run fail
  --verbose         List the slowest specs, and those that fail on stock TF.js too
  --no-build        Use the last build`;

function refuse(message) {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

function readArguments() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      browser: { type: 'string' },
      grep: { type: 'string', default: '' },
      shard: { type: 'string', default: '1/1' },
      'plant-fault': { type: 'boolean' },
      verbose: { type: 'boolean' },
      'no-build': { type: 'boolean' },
      help: { type: 'boolean' },
    },
  });
  const mode = positionals.join(' ') || 'queue';
  if (!Object.hasOwn(MODES, mode)) throw new Error(`There is no mode "${mode}".`);
  const { browser = MODES[mode].browser ?? 'chromium' } = values;
  if (!BROWSERS.includes(browser)) throw new Error(`There is no browser "${browser}".`);
  const [, index, count] = /^(\d+)\/(\d+)$/.exec(values.shard)?.map(Number) ?? [];
  if (!(index >= 1 && index <= count)) throw new Error(`"${values.shard}" is no shard, like 2/8.`);
  return { ...values, mode, browser, grep: new RegExp(values.grep).source, shard: [index, count] };
}

let args;
try {
  args = readArguments();
} catch (error) {
  refuse(error.message);
}
if (args.help) {
  console.log(USAGE);
  process.exit();
}

await setUp({ build: !args['no-build'] });
// It imports packages and the build, which may not have been there until now.
const { summaryOf, withSuite } = await import('./suite.js');
const { mode, grep, shard, 'plant-fault': plantFault } = args;
const result = await withSuite(args.browser, (run) => run({ mode, grep, shard, plantFault }));

if (args.verbose) {
  const slowest = result.specs.toSorted((a, b) => b.duration - a.duration).slice(0, 20);
  for (const { name, duration } of slowest) console.log(`${duration} ms: ${name}`);
  for (const { name, message } of result.failOnStock) {
    console.log(`Fails on stock too: ${name}: ${message.slice(0, 200)}`);
  }
}
for (const problem of result.problems) console.log(problem.slice(0, 500));
console.log(summaryOf(result));
process.exitCode = result.problems.length ? 1 : 0;
