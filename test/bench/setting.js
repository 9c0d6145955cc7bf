// Where and when figures were taken.
import { createRequire } from 'node:module';
import { availableParallelism, cpus, type } from 'node:os';
import { callInPage } from '../support/call-in-page.js';

const tfjs = createRequire(import.meta.url)('@tensorflow/tfjs/package.json');

export async function describeBrowser(page) {
  const renderer = await callInPage(page, '/test/bench/stopwatch.js', 'renderer');
  const software = /llvmpipe|swiftshader|noop/i.test(renderer) ? ', which is software' : '';
  const version = await page.browser().version();
  // WebKit calls every driver an Apple GPU.
  if (version.startsWith('WebKit')) {
    return `${version} on the display's driver, whose name it hides`;
  }
  return `${version} on \`${renderer}\`${software}`;
}

export function describeSetting(browsers, { runs, slowRuns, seconds }) {
  return [
    new Date().toISOString().slice(0, 10),
    `${type()}, ${availableParallelism()} cores of ${cpus()[0].model}`,
    `TF.js ${tfjs.version}`,
    ...browsers,
    `\`--runs ${runs} --slow-runs ${slowRuns} --seconds ${seconds}\`.`,
  ].join('; ');
}
