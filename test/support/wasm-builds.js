// Runs the bridge's proof on other versions of TF.js's WASM and CPU backends, each in a frame.
import { withProfile } from '../../scripts/launch.js';
import { serve } from '../../scripts/serve.js';
import { callInPage } from './call-in-page.js';
import { filesOf } from './packages.js';

const PAGE = '/test/support/wasm-builds.page.js';
/** The threaded build starts only in an isolated page. */
const ISOLATED = {
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-embedder-policy': 'require-corp',
};

/** Gives the outcome of `prove` for each version and each of `helpers`: cpu, plain, simd or threaded. */
export async function proveVersions(versions, helpers, seeds, onOutcome) {
  const site = await serve({ headers: ISOLATED });
  const proveAll = async (profile) => {
    const page = await profile.open(`${site.url}/test/support/page.html`);
    await callInPage(page, PAGE, 'record', seeds);
    const outcomes = [];
    for (const version of versions) {
      site.files = await filesAt(`/${version}/`, version);
      for (const helper of helpers) {
        const outcome = await callInPage(page, PAGE, 'proveInFrame', `/${version}/`, helper);
        outcomes.push({ version, helper, ...outcome });
        onOutcome?.(outcomes.at(-1));
      }
    }
    return outcomes;
  };
  return withProfile('chromium', proveAll, { quickDriver: true }).finally(site.close);
}

async function filesAt(folder, version) {
  const packages = await Promise.all([
    filesOf(`@tensorflow/tfjs-core@${version}`, 'tf-core.min.js'),
    filesOf(`@tensorflow/tfjs-backend-cpu@${version}`, 'tf-backend-cpu.min.js'),
    filesOf(`@tensorflow/tfjs-backend-wasm@${version}`, 'tf-backend-wasm.min.js', '*.wasm'),
  ]);
  return Object.fromEntries(packages.flat().map(([name, content]) => [folder + name, content]));
}
