// Opens the demo, or where there is no display prints its figures.
import { setUp } from './setup.js';

const { browsers, realDisplay } = await setUp({ anyBrowser: true });
const { newProfile } = await import('./launch.js');
const { serve } = await import('./serve.js');

const { buildDemo, demoFiles } = await import('./build-demo.js');

const site = await serve({ files: demoFiles(buildDemo(), '/demo/') });
const profile = newProfile(browsers[0]);
const url = `${site.url}/demo/`;
try {
  const page = await profile.open(url);
  if (realDisplay) {
    console.log(`The demo is at ${url}\nClose the browser, or press Ctrl+C, to stop.`);
    await page.click('#run');
    await new Promise((resolve) =>
      page.once('close', resolve).browser().once('disconnected', resolve),
    );
  } else {
    console.log("There is no display, so here are the demo's figures.\n");
    await page.click('#run');
    const text = (selector) => page.$eval(selector, ({ textContent }) => textContent);
    const finished = () =>
      /^(Done|Failed)/.test(document.querySelector('[role=status]').textContent);
    await page.waitForFunction(finished, { timeout: 300_000, polling: 200 });
    const status = await text('[role=status]');
    console.log((await text('pre')) || status);
    process.exitCode = status.startsWith('Done') ? 0 : 1;
  }
} finally {
  await profile.remove();
  site.close();
}
