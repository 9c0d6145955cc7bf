// The part of `record` that runs in the browser: it warms the model or module, and exports the
// manifest.

import type { Manifest } from '../../warmup/manifest.js';
import type { Tensor } from '../../warmup/tfjs/engine.js';
import type * as library from '../index.js';
import type { RunShape, Sample } from './inputs.js';

/** What the page is to record. It is passed as JSON, so that the user's text never becomes code. */
export interface Request {
  backend: 'webgl' | 'webgpu';
  loader?: 'loadGraphModel' | 'loadLayersModel';
  modulePath?: string;
  shapes?: RunShape[];
  samples: Sample[];
  outputs?: string[];
  genericShaders: boolean;
}

export interface Answer {
  manifest?: Manifest;
  warnings: library.Warning[];
  error?: { message: string; code?: string; isOfModule: boolean };
}

interface PageModel extends library.Model {
  inputs: { name: string; dtype?: string }[];
  /** Only a LayersModel has `inputNames`. */
  inputNames?: string[];
  /** Only a GraphModel has a `signature`. */
  signature?: { inputs?: Record<string, { name: string }> };
}

interface PageGlobals {
  tf: Record<NonNullable<Request['loader']>, (url: string) => Promise<PageModel>> & {
    setBackend(name: string): Promise<boolean>;
    tensor(values: unknown, shape?: number[], dtype?: string): Tensor;
    fill(shape: number[], value: number | string, dtype?: string): Tensor;
  };
  tfWarmup: typeof library;
  showProgress(fraction: number): void;
}

/**
 * Takes a `Request` and gives an `Answer`, both as JSON. Puppeteer sends this function's text to
 * the page, so it cannot use imports or anything else from this module.
 */
export async function recordInPage(json: string): Promise<string> {
  const { tf, tfWarmup, showProgress } = globalThis as object as PageGlobals;
  const { backend, loader, modulePath, shapes, samples, outputs, genericShaders } = JSON.parse(
    json,
  ) as Request;
  const warnings: library.Warning[] = [];
  const options: library.WarmupOptions = {
    genericShaders,
    key: 'record',
    priority: 'eager',
    onProgress: ({ fraction }) => showProgress(fraction),
    onWarning: (warning) => warnings.push(warning),
  };

  /**
   * Finds an input by its own name or its name in the signature. With no name given, the model must
   * have exactly one input.
   */
  function inputOf(model: PageModel, given?: string): { name: string; dtype?: string } {
    const names = model.inputNames ?? model.inputs.map(({ name }) => name);
    const wanted = (model.signature?.inputs?.[given!]?.name ?? given)?.replace(/:0$/, '');
    const only = names.length === 1 ? 0 : -1;
    const index = wanted === undefined ? only : names.indexOf(wanted);
    if (index >= 0) return { name: names[index], dtype: model.inputs[index].dtype };
    const problem = given ? `The model has no input "${given}".` : 'Name each input.';
    throw new Error(`${problem} Use "${names.join('", "')}".`);
  }

  function sampleFor(model: PageModel, sample: Sample): [string, Tensor] {
    try {
      const { name, dtype } = inputOf(model, sample.name);
      if (dtype && sample.isText !== (dtype === 'string')) {
        throw new Error(`Input "${name}" takes ${dtype} values.`);
      }
      return [name, tf.tensor(sample.values, undefined, dtype)];
    } catch (cause) {
      throw new Error(`${sample.label} does not fit. ${(cause as Error).message}`, { cause });
    }
  }

  function zerosFor(model: PageModel, run: RunShape): [string, Tensor][] {
    const named = Array.isArray(run) ? [[undefined, run] as const] : Object.entries(run);
    return named.map(([given, shape]) => {
      const { name, dtype } = inputOf(model, given);
      return [name, tf.fill(shape, dtype === 'string' ? '' : 0, dtype)];
    });
  }

  async function warmModel(model: PageModel): Promise<void> {
    if (!samples.length) {
      return void (await tfWarmup.warmup(model, { ...options, shapes, outputs }));
    }
    // The samples make one run, with any other inputs filled from the first shape. Each shape then
    // makes a run of zeros, with any other inputs filled from the samples.
    const given = samples.map((sample) => sampleFor(model, sample));
    const zeros = (shapes ?? []).map((run) => zerosFor(model, run));
    for (const run of [[...(zeros[0] ?? []), ...given], ...zeros.map((x) => [...given, ...x])]) {
      await tfWarmup.warmup(model, { ...options, inputs: Object.fromEntries(run), outputs });
    }
  }

  async function runModule(model?: PageModel): Promise<unknown> {
    const { default: pipeline } = await import(modulePath!);
    if (typeof pipeline !== 'function') throw new Error('Its default export is not a function.');
    return pipeline({ tf, model });
  }

  let isOfModule = false;
  try {
    if (!(await tf.setBackend(backend).catch(() => false))) {
      throw new Error(`This browser has no ${backend === 'webgl' ? 'WebGL' : 'WebGPU'}.`);
    }
    const model = loader && (await tf[loader]('/model.json'));
    if (model && (!modulePath || shapes || samples.length || outputs)) await warmModel(model);
    isOfModule = !!modulePath;
    if (modulePath) await tfWarmup.warmup(() => runModule(model), options);
    return JSON.stringify({ manifest: await tfWarmup.exportManifest('record'), warnings });
  } catch (error) {
    const { message = String(error), code } = Object(error) as Partial<library.WarmupError>;
    return JSON.stringify({ warnings, error: { message, code, isOfModule } });
  }
}
