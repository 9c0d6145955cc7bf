// Runs TF.js's specs in a browser, and judges the outcome against stock TF.js.
import { build } from 'esbuild';
import { withProfile } from '../../scripts/launch.js';
import { serve } from '../../scripts/serve.js';
import { root } from '../../scripts/setup.js';
import { callInPage } from '../support/call-in-page.js';
import { MODES } from './modes.js';

/** Whatever a spec asks for, the page can reach only our server. */
const POLICY = "default-src 'self' blob: data: 'unsafe-eval' 'unsafe-inline'";

async function bundleSpecs() {
  const { outputFiles } = await build({
    entryPoints: [`${root}test/tfjs-suite/specs.page.js`],
    bundle: true,
    format: 'esm',
    write: false,
    // TF.js marks its files as free of side effects, which would drop every spec.
    ignoreAnnotations: true,
    external: ['worker_threads', 'fs', 'path', 'os', 'perf_hooks'],
    define: { global: 'globalThis' },
    logLevel: 'error',
  });
  return outputFiles[0].contents;
}

const withoutLines = (log) => log.replace(/\d+:\d+:/g, '');

/** Why a run does not count as a pass, in sentences. */
function problemsOf(run, stock, { holds, defers }) {
  const failsOnStock = new Set(failuresOf(stock).map(({ id }) => id));
  return [
    ...failuresOf(run)
      .filter(({ id }) => !failsOnStock.has(id))
      .map(({ name, message }) => `Fails only with the library: ${name}: ${message}`),
    ...run.errorsOutsideSpecs
      .filter((error) => !stock?.errorsOutsideSpecs.includes(error))
      .map((error) => `Failed outside a spec: ${error}`),
    // Our shaders hold TF.js's snippets, and its unpacked `bitwiseAnd` compiles nowhere.
    ...run.refused
      .filter((log) => !stock?.stockRefused.map(withoutLines).includes(withoutLines(log)))
      .map((log) => `The driver refused a shader of ours: ${log}`),
    !run.specs.some(({ status }) => status === 'passed') && 'No spec passed.',
    !run.ourDraws && 'None of our shaders drew.',
    (holds || defers) && !run.heldDraws && 'The queue held no draw.',
    stock?.ourDraws && "Stock TF.js's shaders were taken for ours.",
    stock?.heldDraws && "Stock TF.js's draws were taken for held ones.",
  ].filter(Boolean);
}

const failuresOf = (run) => run?.specs.filter(({ status }) => status === 'failed') ?? [];

/**
 * Starts a browser, and gives `use` a function that runs the suite in it. That function takes
 * `{ mode, grep, shard, plantFault }`, and gives the page's counts with `problems` added.
 */
export async function withSuite(browser, use) {
  const site = await serve({
    files: { '/specs.js': await bundleSpecs() },
    headers: { 'content-security-policy': POLICY },
  });

  async function runInPage(profile, options) {
    const page = await profile.open(`${site.url}/test/support/no-tf.html`);
    try {
      return await callInPage(page, '/specs.js', 'runSpecs', options);
    } finally {
      await page.close();
    }
  }

  async function runSuite(profile, options) {
    const { mode } = options;
    const run = await runInPage(profile, options);
    const ids = failuresOf(run).map(({ id }) => id);
    const stock = ids.length ? await runInPage(profile, { mode, ids, stock: true }) : undefined;
    const problems = problemsOf(run, stock, MODES[mode]);
    return { ...run, failOnStock: failuresOf(stock), problems };
  }

  const useProfile = (profile) => use((options) => runSuite(profile, options));
  const options = { quickDriver: true, protocolTimeout: 3_600_000 };
  return withProfile(browser, useProfile, options).finally(site.close);
}

export function summaryOf({ specs, failOnStock, ourShaders, ourDraws, stockDraws, heldDraws }) {
  const count = (wanted) => specs.filter(({ status }) => status === wanted).length;
  return (
    `${count('passed')} specs passed and ${count('failed')} failed, of which ` +
    `${failOnStock.length} fail on stock TF.js too. ${ourShaders} shaders of ours made ` +
    `${ourDraws} draws, and TF.js's made ${stockDraws}. The queue held ${heldDraws}.`
  );
}
