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
  // The clipboard needs the focus, which another job's window may take.
  const devtools = await page.createCDPSession();
  await devtools.send('Emulation.setFocusEmulationEnabled', { enabled: true });
  await page.setViewport({ width: 360, height: 740 });
  await page.goto(`${site.url}/examples/demo/`);
  const status = async (start) => {
    const read = (form) => document.querySelector('[role=status]').textContent.match(form)?.input;
    const options = { timeout: 120_000, polling: 100 };
    return (await page.waitForFunction(read, options, `^(${start}|Failed)`)).jsonValue();
  };

  // ESRGAN has the fewest shaders.
  for (const key of ['Tab', 'e', 'Tab', 'Enter']) await page.keyboard.press(key);
  assert.match(
    await status('Done'),
    /GPU's answers are identical. .* early ones differ by at most 0\.0/,
  );
  const seen = await page.evaluate(() => ({
    drawn: [...document.querySelectorAll('canvas')].map(({ ariaLabel }) =>
      /ESRGAN/.test(ariaLabel),
    ),
    bars: document.querySelectorAll('#timeline .bar').length,
    hasOps: document.querySelector('tbody').textContent.includes('Conv2D'),
    fits: document.documentElement.scrollWidth <= innerWidth,
  }));
  assert.deepEqual(seen, { drawn: [true, true, true], bars: 3, hasOps: true, fits: true });

  const permissions = ['clipboard-read', 'clipboard-sanitized-write'];
  await page.browserContext().overridePermissions(site.url, permissions);
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  assert.match(await status('The '), /on the clipboard/);
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(copied, /^ +Cold +warmup +bridge\nFirst result( +[\d.]+ m?s){3}\n/);
  assert.match(copied, /Model: ESRGAN.*\nRenderer: .+\nBrowser: .*Chrome.*\nVersions: TF.js 4/);
  assert.doesNotMatch(copied, /Warning/);
  assert.deepEqual(outside, []);
});
