import { chromiumArgs, findBrowser, FIREFOX_PREFS } from './dist/esm/src/cli/browser.js';
import { QUICK_DRIVER, QUICK_START } from './scripts/driver.js';
import { referenceStore } from './scripts/references.js';
import { handler } from './scripts/serve.js';
import { findWebkit, webkitEnvironment } from './scripts/webkit.js';
import { specsFor } from './test/browser/matrix.js';

process.env.CHROME_BIN = findBrowser('chromium');
process.env.FIREFOX_BIN = findBrowser('firefox');
Object.assign(process.env, QUICK_DRIVER);

/** Without these, a WebGPU canvas loses the device. TF.js's `dataSync` reads through one. */
const CANVAS = ['--enable-features=Vulkan', '--use-vulkan=swiftshader'];
const LONG_RUN_PREFS = {
  'dom.max_script_run_time': 0,
  // After five minutes Firefox loads the page again for a thumbnail, and Karma then starts over.
  'browser.pagethumbnails.capturing_disabled': true,
};

function WebkitLauncher(baseBrowserDecorator) {
  baseBrowserDecorator(this);
  this.name = 'webkit';
  this._start = (url) => {
    Object.assign(process.env, webkitEnvironment(this._tempDir));
    this._execCommand(findWebkit(), [url]);
  };
}

export default function configure(config) {
  const { BROWSER: browser = 'firefox' } = process.env;
  const specs = process.env.SPECS?.split(',') ?? specsFor(browser, !!findWebkit());
  const isLong = ['CHAINS', 'SEEDS', 'SLOW'].some((name) => process.env[name]);
  config.set({
    frameworks: ['jasmine'],
    plugins: [
      'karma-jasmine',
      'karma-chrome-launcher',
      'karma-firefox-launcher',
      { 'launcher:webkit': ['type', WebkitLauncher] },
      { 'middleware:site': ['value', handler()] },
      { 'middleware:references': ['value', referenceStore(process.env.REFERENCES)] },
    ],
    middleware: ['references', 'site'],
    files: [
      'node_modules/@tensorflow/tfjs/dist/tf.min.js',
      'test/support/clock.js',
      'dist/tfjs-warmup.min.js',
      ...specs.map((name) => ({ pattern: `test/browser/${name}.spec.js`, type: 'module' })),
      { pattern: 'test/{support,bench}/**/*.js', included: false },
    ],
    client: {
      browser,
      chains: Number(process.env.CHAINS) || undefined,
      seeds: Number(process.env.SEEDS) || undefined,
      slow: !!process.env.SLOW,
      // karma-jasmine takes a value between slashes as a regular expression.
      args: process.env.GREP ? ['--grep', `/${process.env.GREP}/`] : [],
      jasmine: { random: false, timeoutInterval: isLong ? 2 ** 30 : 180_000 },
    },
    browsers: [browser],
    customLaunchers: {
      chromium: { base: 'Chrome', flags: [...chromiumArgs(false), ...QUICK_START.chromium] },
      swiftshader: {
        base: 'Chrome',
        flags: ['--headless', ...chromiumArgs(true), ...CANVAS, ...QUICK_START.chromium],
      },
      firefox: {
        base: 'Firefox',
        flags: QUICK_START.firefox,
        prefs: { ...FIREFOX_PREFS, ...QUICK_START.firefoxPrefs, ...LONG_RUN_PREFS },
      },
    },
    port: Number(process.env.KARMA_PORT) || 9876,
    hostname: '127.0.0.1',
    listenAddress: '127.0.0.1',
    reporters: ['dots'],
    reportSlowerThan: Number(process.env.SLOW_MS ?? 10_000),
    browserConsoleLogOptions: { level: 'info', terminal: true, format: '%m' },
    singleRun: true,
    // Stock TF.js, which the tests compare with, freezes the page for a long time.
    pingTimeout: 300_000,
    browserNoActivityTimeout: isLong ? 0 : 300_000,
  });
}
