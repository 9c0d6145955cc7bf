import type { Browser } from 'puppeteer-core';
import {
  chromiumArgs,
  findBrowser,
  FIREFOX_PREFS,
  hasDisplay,
  type BrowserName,
} from './browser.js';

/**
 * Starts the wanted browser through Puppeteer. By default that is Chromium if installed, or else
 * Firefox.
 */
export async function launch(wanted?: BrowserName, backend = 'webgl'): Promise<Browser> {
  const names: BrowserName[] = wanted ? [wanted] : ['chromium', 'firefox'];
  const name = names.find(findBrowser);
  if (!name) {
    throw new Error(
      `Found no ${names.join(' or ')}. Install it, or set CHROME_BIN or FIREFOX_BIN.`,
    );
  }
  const isFirefox = name === 'firefox';
  if (isFirefox && !hasDisplay()) {
    throw new Error('Firefox has no WebGL without a display. Use xvfb-run.');
  }
  const puppeteer = await import('puppeteer-core').catch((cause) => {
    throw new Error('Recording needs puppeteer-core. Run: npm install --save-dev puppeteer-core', {
      cause,
    });
  });
  // Chromium on Linux offers WebGPU only behind flags, and SwiftShader's adapter is the one that is always there.
  const isSoftware = !hasDisplay() || (backend === 'webgpu' && process.platform === 'linux');
  return puppeteer.launch({
    browser: isFirefox ? 'firefox' : 'chrome',
    executablePath: findBrowser(name),
    // With a display, the machine's own GL gives limits like those of users' machines.
    headless: process.platform !== 'linux' || isSoftware,
    args: isFirefox ? [] : chromiumArgs(isSoftware),
    extraPrefsFirefox: FIREFOX_PREFS,
    // The whole recording is one protocol call, which may be slow, so the call has no time limit.
    protocolTimeout: 0,
  });
}
