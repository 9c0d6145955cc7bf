import { writeFile } from 'node:fs/promises';
import type { Browser } from 'puppeteer-core';
import type { Manifest } from '../../cache/manifest.js';
import type * as library from '../index.js';
import {
  chromiumArgs,
  findBrowser,
  FIREFOX_PREFS,
  hasDisplay,
  type BrowserName,
} from './browser.js';
import { readModel } from './model.js';
import { checkOutput } from './output.js';
import { toUrl } from './read.js';
import { serveModel } from './site.js';
import { progressLine, UsageError } from './terminal.js';

interface RecordFlags {
  out?: string;
  shape?: string[];
  'output-node'?: string[];
  browser?: string;
  'stock-shaders'?: boolean;
}

interface PageGlobals {
  tf: Record<'loadGraphModel' | 'loadLayersModel', (url: string) => Promise<library.Model>> & {
    setBackend(name: string): Promise<boolean>;
  };
  tfWarmup: typeof library;
  showProgress(fraction: number): void;
}

function parseSizes(text: string): number[] {
  const sizes = text.replace(/^\[|\]$/g, '').split(/[,x]/);
  if (sizes.every((size) => /^[1-9]\d*$/.test(size))) return sizes.map(Number);
  throw new UsageError(`--shape needs whole sizes above 0, as in 1,224,224,3, but got "${text}".`);
}

function parseShape(text: string): number[] | Record<string, number[]> {
  const tight = text.trim().replace(/\s*([,=])\s*/g, '$1');
  if (!tight.includes('=')) return parseSizes(tight);
  const pairs = tight.split(/[\s;]+/).map((pair) => pair.split('='));
  return Object.fromEntries(pairs.map(([name, sizes = '']) => [name, parseSizes(sizes)]));
}

async function launch(wanted?: BrowserName): Promise<Browser> {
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
  return puppeteer.launch({
    browser: isFirefox ? 'firefox' : 'chrome',
    executablePath: findBrowser(name),
    // With a display, the machine's own GL gives limits like those of users' machines.
    headless: process.platform !== 'linux' || !hasDisplay(),
    args: isFirefox ? [] : chromiumArgs(!hasDisplay()),
    extraPrefsFirefox: FIREFOX_PREFS,
    protocolTimeout: 0,
  });
}

/** Runs in the page, so it can use nothing from this file. */
async function recordInPage(isGraph: boolean, optionsJson: string): Promise<string> {
  const { tf, tfWarmup, showProgress } = globalThis as object as PageGlobals;
  try {
    if (!(await tf.setBackend('webgl'))) throw new Error('This browser has no WebGL.');
    const model = await tf[isGraph ? 'loadGraphModel' : 'loadLayersModel']('/model.json');
    const { warnings } = await tfWarmup.warmup(model, {
      ...(JSON.parse(optionsJson) as library.WarmupOptions),
      key: 'record',
      priority: 'eager',
      onProgress: ({ fraction }) => showProgress(fraction),
    });
    const manifest = await tfWarmup.exportManifest('record');
    return JSON.stringify({ manifest, error: warnings[0]?.message });
  } catch (error) {
    return JSON.stringify({ error: `${(error as Error).message}`.replace('`shapes`', '--shape') });
  }
}

export async function record(model: string, flags: RecordFlags): Promise<void> {
  const { out, browser: wanted } = flags;
  if (!out) throw new UsageError('Name the manifest to write, with -o.');
  if (wanted !== undefined && wanted !== 'chromium' && wanted !== 'firefox') {
    throw new UsageError(`--browser is chromium or firefox, not "${wanted}".`);
  }
  if (toUrl(out).href === toUrl(model).href) throw new UsageError('-o names the model itself.');
  const options = {
    shapes: flags.shape?.map(parseShape),
    outputs: flags['output-node'],
    genericShaders: !flags['stock-shaders'],
  };

  const files = await readModel(toUrl(model));
  const site = await serveModel(files);
  let browser: Browser | undefined;
  try {
    await checkOutput(out, site.sources);
    browser = await launch(wanted);
    const page = await browser.newPage();
    await page.goto(site.url);
    await page.exposeFunction('showProgress', progressLine('Compiling'));
    const answer = await page.evaluate(recordInPage, files.isGraph, JSON.stringify(options));
    const { manifest, error } = JSON.parse(answer) as { manifest?: Manifest; error?: string };
    if (!manifest) throw new Error(`Cannot record ${model}: ${error}`);
    await writeFile(out, `${JSON.stringify(manifest)}\n`);
    console.log(`Wrote ${out}: ${manifest.programs.length} programs, ${manifest.ops.length} ops.`);
  } finally {
    site.close();
    await browser?.close();
  }
}
