// Runs the specs that tfjs-core ships. esbuild bundles this file, since they are not plain modules.
import * as tf from '@tensorflow/tfjs-core';
import '@tensorflow/tfjs-backend-cpu';
import { MathBackendWebGL } from '@tensorflow/tfjs-backend-webgl';
import '@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops';
import '@tensorflow/tfjs-core/dist/register_all_gradients';
import jasmineCore from 'jasmine-core/lib/jasmine-core/jasmine.js';
import { activeWebgl, keepBackend, keepWasm } from './backend.page.js';
import { MODES } from './modes.js';
import { watchGl } from './watch.page.js';

/** These test downloads and storage, and never draw. */
const IO_SUITES = [
  'browserDownloads',
  'browserFiles',
  'http',
  'IndexedDB',
  'loadWeights',
  'LocalStorage',
  'ModelManagement',
  'PlatformBrowser',
  'readWeights',
  'util.fetch',
];
/** These need Node, TF.js's own test server, or a kernel that WebGL lacks. */
const UNRUNNABLE = ['isBrowser: false', 'tensor in worker', 'dilation gradient'];

const isSkipped = (name) =>
  IO_SUITES.some((start) => name.startsWith(start)) ||
  UNRUNNABLE.some((part) => name.includes(part));

/** TF.js puts the environment's name and flags into the name of each suite. */
const shortName = (fullName) => fullName.replace(/ webgl \{.*?\}/g, '');

const specsOf = (node) => node.children?.flatMap(specsOf) ?? [node];

/** Brings the library in before each spec. A call that is held open lasts for one `describe`. */
function useLibrary({ enter, holds }, seen) {
  const entered = new WeakSet();
  let open;

  function hold() {
    return new Promise((started, failed) => {
      const call = { backend: activeWebgl(), refusals: seen.refused.length };
      const work = () => new Promise((end) => started(Object.assign(call, { end })));
      call.settled = enter(work, tf).finally(() => (call.isOver = true));
      call.settled.catch(failed);
    });
  }

  async function release() {
    const call = open;
    open = undefined;
    call?.end();
    // Some specs reset the engine or remove the backend, and a warm-up rightly rejects then.
    await call?.settled.catch((error) => {
      if (error.code !== 'BACKEND_REMOVED') throw error;
    });
  }

  beforeEach(async () => {
    const backend = activeWebgl();
    if (open && open.backend !== backend) await release();
    if (!backend) return;
    if (holds) open ??= await hold();
    else if (!entered.has(backend)) await enter(() => tf.scalar(0).dispose(), tf);
    entered.add(backend);
  });
  // A call that has rejected, or is about to for a refused shader, fails the spec that caused it.
  afterEach(async () => {
    if (open?.isOver || open?.refusals < seen.refused.length) await release();
  });

  // Jasmine runs `afterAll` last to first, so this one precedes TF.js's, which resets the engine.
  const { describe } = window;
  window.describe = (name, define) =>
    describe(name, () => {
      define();
      afterAll(release);
    });
}

function chooseSpecs(env, { ids, grep = '', shard: [index, count] = [1, 1] }) {
  if (ids) return ids;
  const pattern = new RegExp(grep);
  const isWanted = (name) => pattern.test(name) && !isSkipped(name);
  return env
    .topSuite()
    .children.filter((_, position) => position % count === index - 1)
    .flatMap(specsOf)
    .filter((spec) => isWanted(shortName(spec.getFullName())))
    .map(({ id }) => id);
}

/** Runs once a page. With `stock` it has the mode's flags and no library. */
export async function runSpecs({ mode: modeName, stock, plantFault, ...choice }) {
  const mode = MODES[modeName];
  const seen = watchGl({ plantFault });
  const jasmine = jasmineCore.core(jasmineCore);
  const env = jasmine.getEnv();
  Object.assign(window, jasmineCore.interface(jasmine, env));
  if (!stock) useLibrary(mode, seen);

  const flags = { ...(mode.freshBackends ? {} : keepBackend(mode.flags)), ...mode.flags };
  // TF.js reports 16 bits for float32 textures, and its specs then allow an error of 0.1.
  if (!flags.WEBGL_FORCE_F16_TEXTURES) MathBackendWebGL.prototype.floatPrecision = () => 32;
  if (mode.via) await keepWasm();
  const { setTestEnvs } = await import('@tensorflow/tfjs-core/dist/jasmine_util');
  setTestEnvs([{ name: 'webgl', backendName: 'webgl', flags, isDataSync: true }]);
  await import('@tensorflow/tfjs-core/dist/tests');
  jasmine.DEFAULT_TIMEOUT_INTERVAL = 60_000;
  // TF.js lifts this limit, and Jasmine takes a stack trace for every expectation.
  Error.stackTraceLimit = 10;

  const chosen = new Set(chooseSpecs(env, choice));
  const specs = [];
  const errorsOutsideSpecs = [];
  const noteErrors = ({ fullName = 'the run', failedExpectations }) => {
    for (const { message } of failedExpectations) {
      errorsOutsideSpecs.push(`${shortName(fullName)}: ${message}`);
    }
  };
  env.configure({ random: false, specFilter: ({ id }) => chosen.has(id) });
  env.addReporter({
    specDone({ id, fullName, status, duration, failedExpectations: [failure] }) {
      if (!chosen.has(id)) return;
      specs.push({ id, name: shortName(fullName), status, duration, message: failure?.message });
    },
    suiteDone: noteErrors,
    jasmineDone: noteErrors,
  });
  await env.execute();
  return { specs, errorsOutsideSpecs, ...seen };
}
