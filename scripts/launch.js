import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import puppeteer from 'puppeteer-core';
import { chromiumArgs, findBrowser, FIREFOX_PREFS } from '../dist/esm/src/cli/browser.js';
import { QUICK_DRIVER, QUICK_START } from './driver.js';
import { launchWebkit, webkitEnvironment } from './webkit.js';

/**
 * A new browser profile with a new driver cache: a first-time visitor's machine. `name` is
 * `chromium`, `firefox`, `webkit` or `swiftshader`, which is headless Chromium and has WebGPU.
 * With `quickDriver` it shares the machine's driver cache instead, for tests that time nothing.
 * `env` adds to the browser's environment, and `args` to Chromium's. With `extensions`, Chromium lets a test install one.
 */
export function newProfile(name, options = {}) {
  const {
    driverCache = true,
    quickDriver = false,
    env = {},
    args = [],
    extensions = false,
    protocolTimeout = 600_000,
  } = options;
  const folder = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
  const isFirefox = name === 'firefox';
  const coldDriver = {
    MESA_SHADER_CACHE_DIR: join(folder, 'mesa'),
    MESA_SHADER_CACHE_DISABLE: `${!driverCache}`,
  };
  const environment = { ...process.env, ...(quickDriver ? QUICK_DRIVER : coldDriver), ...env };
  const quick = quickDriver ? QUICK_START : { chromium: [], firefox: [] };
  let browser;

  const profile = {
    /** Starts the browser if it is not running. */
    async browser() {
      if (name === 'webkit') {
        return (browser ??= await launchWebkit({
          env: { ...environment, ...webkitEnvironment(folder) },
          timeoutMs: protocolTimeout,
        }));
      }
      return (browser ??= await puppeteer.launch({
        browser: isFirefox ? 'firefox' : 'chrome',
        executablePath: findBrowser(isFirefox ? 'firefox' : 'chromium'),
        headless: name === 'swiftshader',
        userDataDir: join(folder, 'profile'),
        args: isFirefox
          ? [...quick.firefox]
          : [...chromiumArgs(name === 'swiftshader'), ...quick.chromium, ...args],
        extraPrefsFirefox: { ...FIREFOX_PREFS, ...quick.firefoxPrefs },
        ...(extensions && !isFirefox && { enableExtensions: true, pipe: true }),
        defaultViewport: null,
        protocolTimeout,
        env: environment,
      }));
    },
    async open(url) {
      const page = await (await profile.browser()).newPage();
      await page.goto(url, { timeout: 120_000 });
      return page;
    },
    /** Quits the browser and keeps the profile, for a return visit. */
    async quit() {
      await browser?.close();
      browser = undefined;
    },
    /** Quits, and deletes what Mesa and Chromium have compiled. The site's storage stays. */
    async emptyShaderCaches() {
      await profile.quit();
      for (const cache of ['mesa', 'profile/Default/GPUCache']) {
        rmSync(join(folder, cache), { recursive: true, force: true });
      }
    },
    async remove() {
      await profile.quit();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  return profile;
}

export async function withProfile(name, use, options) {
  const profile = newProfile(name, options);
  try {
    return await use(profile);
  } finally {
    await profile.remove();
  }
}
