// Opens the demo, or where there is no display prints its figures.
import { setUp } from './setup.js';

const { browsers, realDisplay } = await setUp({ anyBrowser: true });
const { newProfile } = await import('./launch.js');
const { serve } = await import('./serve.js');

const site = await serve();
const profile = newProfile(browsers[0]);
const url = `${site.url}/examples/demo/`;
try {
  const page = await profile.open(url);
  if (realDisplay) {
    console.log(`The demo is at ${url}\nClose the browser, or press Ctrl+C, to stop.`);
    await page.click('button');
    await new Promise((resolve) =>
      page.once('close', resolve).browser().once('disconnected', resolve),
    );
  } else {
    console.log('There is no display, so here is FaceMesh, cold and then warmed.');
    await page.click('button');
    const text = (selector) => page.$$eval(selector, (all) => all.map((each) => each.textContent));
    const finished = () =>
      /^(Done|Failed)/.test(document.querySelector('[role=status]').textContent);
    await page.waitForFunction(finished, { timeout: 300_000 });
    const [names, cold, warm] = await Promise.all(['#cold dt', '#cold dd', '#warm dd'].map(text));
    for (const [name, ...cells] of [
      ['', 'cold', 'warm'],
      ...names.map((n, i) => [n, cold[i], warm[i] ?? '']),
    ]) {
      console.log(name.padEnd(20), ...cells.map((cell) => cell.padStart(8)));
    }
    const [status, renderer] = await text('[role=status], #renderer');
    console.log(`${status}\n${renderer}`);
    process.exitCode = status.startsWith('Done') ? 0 : 1;
  }
} finally {
  await profile.remove();
  site.close();
}
