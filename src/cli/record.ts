// The `record` command: warms a model in a browser, then writes or checks its manifest.

import { writeFile } from 'node:fs/promises';
import type { Manifest } from '../../warmup/manifest.js';
import { AppFiles } from './app-files.js';
import type { BrowserName } from './browser.js';
import { differences, haveSameLimits } from './check.js';
import { parseShape, readSample } from './inputs.js';
import { launch } from './launch.js';
import { readModel } from './model.js';
import { checkOutput } from './output.js';
import { recordInPage, type Answer, type Request } from './page.js';
import { readManifest, toUrl } from './read.js';
import { serveSite, type Site } from './site.js';
import { brief, printable, progressLine, UsageError } from './terminal.js';

interface RecordFlags {
  out?: string;
  shape?: string[];
  input?: string[];
  module?: string;
  'public-dir'?: string;
  backend?: string;
  check?: boolean;
  'output-node'?: string[];
  browser?: string;
  'stock-shaders'?: boolean;
}

const SHAPE_ADVICE =
  'Give the sizes as in --shape "ids=1,128 mask=1,128", or samples with --input.';

/** Rewrites a message of the library's to name command-line flags instead of options. */
const inFlags = (message: string): string =>
  message
    .replace('`shapes`', '--shape')
    .replace('`inputs`', '--input')
    .replace('`outputs`', '--output-node');

async function runInBrowser(site: Site, request: Request, name?: BrowserName): Promise<Answer> {
  const browser = await launch(name, request.backend);
  try {
    const page = await browser.newPage();
    await page.goto(site.url);
    await page.exposeFunction('showProgress', progressLine('Compiling'));
    return JSON.parse(await page.evaluate(recordInPage, JSON.stringify(request))) as Answer;
  } finally {
    await browser.close();
  }
}

/** Gives the manifest and prints the warnings, or throws the reason why there is none. */
function manifestOf(
  { manifest, warnings, error }: Answer,
  subject: string,
  app?: AppFiles,
): Manifest {
  // `SYNC_READ` warns of a frozen page, which does not matter while recording.
  const notable = warnings.filter(({ code }) => code !== 'SYNC_READ');
  if (manifest && !notable.some(({ code }) => code === 'NOTHING_CAPTURED')) {
    for (const { message } of notable) {
      console.error(`Warning: ${printable(brief(inFlags(message)))}`);
    }
    return manifest;
  }
  const message = error?.message ?? (manifest ? 'It ran no op.' : `${notable[0]?.message}`);
  // A `SHAPE_REQUIRED` message ends with JavaScript to paste, so advice about flags replaces that
  // part.
  const problem =
    error?.code === 'SHAPE_REQUIRED'
      ? message.replace(/Pass a sample of each[^]*/, SHAPE_ADVICE)
      : inFlags(message);
  const absent = app?.absent.length
    ? `\nIt asked for ${app.absent.at(-1)}, which cannot be read.`
    : '';
  throw new Error(`Cannot record ${subject}: ${problem}${absent}`);
}

function check(out: string, saved: Manifest, fresh: Manifest): void {
  const found = differences(saved, fresh);
  if (found.length) {
    throw new Error(`${out} is out of date. Record it again.\n- ${found.join('\n- ')}`);
  }
  const caveat =
    ' It was recorded under other GL limits, so its ops and settings were compared, and not its shader text.';
  console.log(`${out} is up to date.${haveSameLimits(saved, fresh) ? '' : caveat}`);
}

export async function record(modelPlace: string | undefined, flags: RecordFlags): Promise<void> {
  const { out, browser, module, backend = 'webgl' } = flags;
  const { 'output-node': outputs, 'public-dir': publicDir } = flags;
  if (!out) throw new UsageError('Name the manifest with -o.');
  if (browser !== undefined && browser !== 'chromium' && browser !== 'firefox') {
    throw new UsageError(`--browser is chromium or firefox, not "${browser}".`);
  }
  if (backend !== 'webgl' && backend !== 'webgpu') {
    throw new UsageError(`--backend is webgl or webgpu, not "${backend}".`);
  }
  if (publicDir !== undefined && module === undefined) {
    throw new UsageError('--public-dir needs --module.');
  }
  if (modelPlace === undefined && (flags.shape || flags.input || outputs)) {
    throw new UsageError('--shape, --input and --output-node need a model.');
  }
  const modelUrl = modelPlace === undefined ? undefined : toUrl(modelPlace);
  if (toUrl(out).href === modelUrl?.href) throw new UsageError('-o names the model itself.');

  const shapes = flags.shape?.map(parseShape);
  const samples = await Promise.all((flags.input ?? []).map(readSample));
  if (new Set(samples.map(({ name }) => name)).size < samples.length) {
    throw new UsageError('--input takes one sample for each input. For more runs, use --module.');
  }
  const saved = flags.check ? await readManifest(out) : undefined;
  const model = modelUrl && (await readModel(modelUrl));
  const app = module === undefined ? undefined : await AppFiles.around(module, publicDir);
  const request: Request = {
    loader: model && (model.isGraph ? 'loadGraphModel' : 'loadLayersModel'),
    backend,
    modulePath: app?.modulePath,
    shapes,
    samples,
    outputs,
    genericShaders: !flags['stock-shaders'],
  };

  const site = await serveSite(backend, model, app);
  const protectInputs = (): Promise<void> =>
    checkOutput(out, [
      ...site.sources,
      ...(app?.sources ?? []),
      ...samples.flatMap(({ file }) => file ?? []),
    ]);
  try {
    if (!saved) await protectInputs();
    const answer = await runInBrowser(site, request, browser);
    const subject =
      answer.error?.isOfModule === false ? (modelPlace ?? module) : (module ?? modelPlace);
    const manifest = manifestOf(answer, subject!, app);
    if (saved) return check(out, saved, manifest);
    // The output is checked again, since only the run shows which files the module reads.
    await protectInputs();
    await writeFile(out, `${JSON.stringify(manifest)}\n`);
    console.log(`Wrote ${out}: ${manifest.programs.length} programs, ${manifest.ops.length} ops.`);
  } finally {
    site.close();
  }
}
