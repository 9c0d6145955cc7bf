import { newProfile } from '../../scripts/launch.js';
import { serve } from '../../scripts/serve.js';
import { findWebkit } from '../../scripts/webkit.js';
import { callInPage } from '../support/call-in-page.js';

export const BROWSERS = ['chromium', 'firefox'];
/** For tests that need no more of a browser than WebKit's automation gives. */
export const WORKER_BROWSERS = [...BROWSERS, ...(findWebkit() ? ['webkit'] : [])];

/** A server and a new profile, which go when the test ends. */
export async function start(t, browser, siteOptions, profileOptions) {
  const site = await serve(siteOptions);
  const profile = newProfile(browser, { quickDriver: true, ...profileOptions });
  t.after(() => profile.remove().finally(site.close));

  /** Opens a tab, and gives a function that calls the exports of visit.page.js in it. */
  async function tab() {
    const page = await profile.open(`${site.url}/test/support/page.html`);
    return (...call) => callInPage(page, '/test/support/visit.page.js', ...call);
  }
  return { site, profile, tab };
}

/** Waits until the text of a page's `<output>` matches, and gives it. */
export async function outputText(page, pattern) {
  const matching = (source) => {
    const text = document.querySelector('output')?.textContent ?? '';
    return new RegExp(source).test(text) && text;
  };
  const options = { timeout: 90_000, polling: 100 };
  return (await page.waitForFunction(matching, options, pattern.source)).jsonValue();
}

export const readyText = (page) => outputText(page, /^Ready/);
