import assert from 'node:assert/strict';
import { test } from 'node:test';
import { start } from './harness.js';

test('the demo runs by keyboard, at phone width, with nothing from outside', async (t) => {
  const { site, profile } = await start(t, 'chromium');
  const page = await (await profile.browser()).newPage();
  const outside = [];
  page.on(
    'request',
    (request) =>
      request.url().startsWith('http') &&
      !request.url().startsWith(site.url) &&
      outside.push(request.url()),
  );
  await page.setViewport({ width: 360, height: 740 });
  await page.goto(`${site.url}/examples/demo/`);
  for (const key of ['Tab', 'e', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.waitForSelector('#results:not([hidden])', { timeout: 120_000 });
  const seen = await page.evaluate(() => ({
    model: document.querySelector('select').value,
    status: document.querySelector('[role=status]').textContent,
    bars: document.querySelectorAll('#timeline .bar').length,
    hasOps: document.querySelector('tbody').textContent.includes('Conv2D'),
    fits: document.documentElement.scrollWidth <= innerWidth,
  }));
  const status = 'Done. Both runs gave the same answers.';
  assert.deepEqual(
    [seen, outside],
    [{ model: 'esrgan', status, bars: 2, hasOps: true, fits: true }, []],
  );
});
