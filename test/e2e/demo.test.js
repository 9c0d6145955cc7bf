// The built demo, from a server that has nothing else, under a sub-path. SHOTS=folder keeps screenshots.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildDemo, demoFiles } from '../../scripts/build-demo.js';
import { findWebkit } from '../../scripts/webkit.js';
import { start } from './harness.js';

const BASE = '/some/where/';
const folder = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
after(() => rmSync(folder, { recursive: true }));
const files = demoFiles(buildDemo(folder), BASE);

/** The library with a matrix product that subtracts every second term. */
function spoiled() {
  const path = `${BASE}lib/tfjs-warmup.min.js`;
  const script = `${files[path]}`.replace(/sum ?\+ ?a\.yyww/, 'sum-a.yyww');
  assert.notEqual(script, `${files[path]}`);
  return { ...files, [path]: script };
}

/** Stock compiles for each family, so one engine tries them all. The kernel specs cover the others. */
const FEW_FAMILIES = {
  [`${BASE}families.js`]: `${files[`${BASE}families.js`]}
    for (const name in FAMILIES) if (!/matrix|softmax/.test(name)) delete FAMILIES[name];`,
};

/**
 * WebKit's driver cannot size a window, so the demo lies in a frame of that width. Painting its ball in
 * software is costly, so the frame is tall only for a screenshot.
 */
async function open({ site, profile }, width) {
  const height = process.env.SHOTS ? 1500 : 50;
  site.files['/frame.html'] =
    `<body style="margin:0"><iframe src="${BASE}" style="border:0;width:${width}px;height:${height}px"></iframe>`;
  const page = await profile.open(`${site.url}/frame.html`);
  const inDemo = (work) => page.evaluate((code) => frames[0].eval(`(${code})()`), `${work}`);
  while (!(await inDemo(() => !!document.querySelector('#run:enabled')))) await sleep(100);
  // ESRGAN has the fewest shaders.
  await inDemo(() => {
    document.querySelector('select').value = 'esrgan';
    document.querySelector('#run').click();
  });
  let status = '';
  while (!/^(Done|Failed)/.test(status)) {
    await sleep(500);
    status = await inDemo(() => document.querySelector('[role=status]').textContent);
  }
  return { page, status, inDemo };
}

const look = () => ({
  drawn: [...document.querySelectorAll('canvas')].map(({ ariaLabel }) => /ESRGAN/.test(ariaLabel)),
  bars: document.querySelectorAll('#timeline .bar').length,
  hasOps: document.querySelector('#ops').textContent.includes('Conv2D'),
  fits: document.documentElement.scrollWidth <= innerWidth,
});

const ENGINES = [
  ['chromium', 360, true],
  ['firefox', 1100],
  ...(findWebkit() ? [['webkit', 360]] : []),
];

for (const [browser, width, isSpoiled] of ENGINES) {
  const title = `${browser}: the demo ${isSpoiled ? 'finds a spoiled shader' : 'passes a sound driver'}`;
  test(`${title}, ${width} pixels wide`, { timeout: 400_000 }, async (t) => {
    const started = await start(
      t,
      browser,
      {
        files: {
          ...(isSpoiled ? spoiled() : files),
          ...(browser !== ENGINES.at(-1)[0] && FEW_FAMILIES),
        },
      },
      { quickDriver: !process.env.SHOTS },
    );
    const { page, status, inDemo } = await open(started, width);
    if (process.env.SHOTS && page.screenshot) {
      await page.screenshot({ path: join(process.env.SHOTS, `${browser}.png`), fullPage: true });
    }
    assert.match(
      status,
      isSpoiled ? /^Done. Our matMul shader gave a wrong answer/ : /^Done. Our answers agree/,
    );
    assert.deepEqual(await inDemo(look), {
      drawn: [true, true, true],
      bars: 3,
      hasOps: true,
      fits: true,
    });

    const report = await inDemo(() => document.querySelector('pre').textContent);
    assert.match(report, /^ +Cold +warmup +bridge\nFirst result( +[\d.]+ m?s){3}\n/);
    assert.match(
      report,
      /Model: ESRGAN[^]*\nsoftmax +[\d.]+ [^]*\nRenderer: .+\nBrowser: .+\nVersions: TF.js 4/,
    );
    assert.deepEqual([/Warning/.test(report), /WRONG/.test(report)], [!!isSpoiled, false]);
    const outside = started.site.requests.filter((path) => !(path in started.site.files));
    assert.deepEqual(
      outside.filter((path) => path !== '/favicon.ico'),
      [],
    );
  });
}

test('every link of the demo and its manual leads to a file in the folder', () => {
  const broken = Object.entries(files)
    .filter(([path]) => path.endsWith('.html'))
    .flatMap(([path, html]) =>
      [...`${html}`.matchAll(/(?:href|src)="(?!data:|#|https:)([^"#]+)/g)].map(
        ([, link]) => new URL(link, `http://host${path}`).pathname,
      ),
    )
    .filter((path) => !(path in files));
  assert.deepEqual(broken, []);
});
