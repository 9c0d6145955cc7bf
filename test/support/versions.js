import { dropBackend } from './backend.js';
import { loadScript } from './spy.js';

/** The packages that hold older versions of TF.js. They differ in JavaScript, so one browser will do. */
export const OLD_VERSIONS = __karma__.config.browser === 'chromium' ? ['tfjs-3', 'tfjs-4.1'] : [];

/** A copy of TF.js that finds these when it loads shares the other copy's engine and kernels. */
const GLOBALS = ['tf', '_tfengine', '_tfGlobals'];

/** Makes the copy of TF.js in a package the page's only one, for the enclosing `describe`. */
export function useVersion(name) {
  let saved;
  beforeAll(async () => {
    saved = Object.fromEntries(GLOBALS.map((key) => [key, globalThis[key]]));
    for (const key of GLOBALS) globalThis[key] = undefined;
    await loadScript(`/node_modules/${name}/dist/tf.min.js`);
    expect(tf.version_core).not.toBe(saved.tf.version_core);
    expect(tf.engine()).not.toBe(saved.tf.engine());
  });
  afterAll(() => {
    dropBackend();
    Object.assign(globalThis, saved);
  });
}

/** Defines the same specs for the newest TF.js and for each older one. */
export function describeOnEachVersion(title, define) {
  describe(title, define);
  for (const name of OLD_VERSIONS) {
    describe(`on ${name}, ${title}`, () => {
      useVersion(name);
      define();
    });
  }
}
