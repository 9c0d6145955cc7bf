import { withProfile } from '../../scripts/launch.js';
import { table } from './table.js';
import { LINGER_MS } from './visitors.js';

export const ABOUT =
  "Return visits whose record is kept, when the shader caches have been emptied, or Chromium's is cut " +
  "to 128 kB and Mesa's is off. Each is beside the first visit before it, timed from the start of the page.";

const SMALL_CACHE = {
  driverCache: false,
  args: ['--gpu-program-cache-size-kb=128', '--gpu-disk-cache-size-kb=128'],
};

export const cells = ({ browsers, models = ['blazeface', 'facemesh'] }) =>
  browsers
    .filter((browser) => browser === 'chromium' || browser === 'swiftshader')
    .flatMap((browser) =>
      models.flatMap((model) => ['emptied', '128 kB'].map((cache) => ({ browser, model, cache }))),
    );

export function measure({ browser, model, cache }, _, { visitIn }) {
  const visitTwice = async (profile) => {
    const firstResult = async (loop) =>
      (await visitIn(profile)('race', 'run', model, 'warmup', loop)).results[0];
    const firstMs = await firstResult({ lingerMs: LINGER_MS });
    await (cache === 'emptied' ? profile.emptyShaderCaches() : profile.quit());
    const returnMs = await firstResult({});
    return { firstMs, returnMs, ratio: returnMs / firstMs };
  };
  return withProfile(browser, visitTwice, cache === 'emptied' ? {} : SMALL_CACHE);
}

export const report = (rows) => [
  table(rows, {
    browser: 'Browser',
    model: 'Model',
    cache: 'Cache',
    firstMs: 'First result: first visit',
    returnMs: 'Return',
    ratio: 'Return / first',
  }),
];
