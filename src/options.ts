// The options of the public functions: their types, their defaults and their validation.

import type { ManifestSource } from '../cache/load.js';
import type { Op } from '../warmup/manifest.js';
import { WarmupError } from '../warmup/error.js';
import { currentEpoch, type Defaults } from '../warmup/owner/epoch.js';
import type { LateUse } from '../warmup/device.js';
import type { RunOptions } from '../warmup/run/inputs.js';
import type { SessionOptions } from '../warmup/session/session.js';
import { isTensor } from '../warmup/tfjs/engine.js';
import { describe, hasMethods } from '../warmup/util/values.js';

/** An op that needed a new program outside any warm-up. */
export type Miss = Omit<Op, 'count'>;

export interface PrewarmOptions extends SessionOptions {
  /** The name under which the record is stored in IndexedDB. */
  key?: string;
  /** `false` turns storage off. */
  cache?: boolean;
  /** A shipped manifest, or its URL. */
  manifest?: ManifestSource;
}

export interface WarmupOptions extends PrewarmOptions, RunOptions {
  /**
   * Whether programs are shared between shapes. `true` also turns on TF.js's own flag for shape
   * uniforms, which we make safe by caching programs by their text.
   */
  shapeUniforms?: 'auto' | boolean;
  /** `false` uses TF.js's shader text only. Default: `true`, unless `shapeUniforms` is `false`. */
  genericShaders?: boolean;
  /** Whether the function may be interrupted and run again. */
  repeatable?: boolean;
  /** Whether new programs still compile without blocking after the warm-up. Default: `true`. */
  deferMisses?: boolean;
  onMiss?: (miss: Miss) => void;
}

export interface InstallOptions extends Defaults, Pick<WarmupOptions, 'tf' | 'onMiss'> {
  /** Changes nothing, and only gathers the figures of `stats`, for a control group. */
  observe?: boolean;
}

/** Fills in `genericShaders` and `deferMisses` from `install`, where the call leaves them out. */
export function withDefaults(options: WarmupOptions): WarmupOptions {
  const { defaults } = currentEpoch(options.tf);
  return {
    ...options,
    genericShaders: options.genericShaders ?? defaults.genericShaders,
    deferMisses: options.deferMisses ?? defaults.deferMisses,
  };
}

/** Gives the app's `onMiss` a program that was linked late, with the op that needed it. */
export const tellMiss = (onMiss: WarmupOptions['onMiss'], use: LateUse, op: Op): void => {
  const { kernel, inputShapes, outputShapes } = op;
  if (use.linked) onMiss?.(structuredClone({ kernel, inputShapes, outputShapes }));
};

/** How to validate one option: what an error says that it must be, and the test of a value. */
export type Rule = [expected: string, test: (value: unknown) => boolean];

export const oneOf = (...values: unknown[]): Rule => [
  values.map(describe).join(' or '),
  (value) => values.includes(value),
];
const isObject = (value: unknown): value is object => typeof value === 'object' && !!value;
const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isShape = (value: unknown): boolean =>
  Array.isArray(value) && [...value].every((size) => Number.isInteger(size) && size > 0);
const allValues = (value: unknown, test: Rule[1]): boolean =>
  isObject(value) && Object.values(value).every(test);
const aBoolean = oneOf(true, false);
const aFunction: Rule = ['a function', (value) => typeof value === 'function'];

export const PREWARM_RULES: Record<keyof PrewarmOptions, Rule> = {
  key: ['a string that is not empty', isName],
  manifest: ['a URL or a manifest', (value) => isName(value) || isObject(value)],
  cache: aBoolean,
  tf: ['the TF.js namespace', (value) => hasMethods(value, 'engine')],
  priority: oneOf('idle', 'eager'),
  signal: ['an AbortSignal', (value) => hasMethods(value, 'addEventListener')],
  timeoutMs: ['a number, 0 or more', (value) => typeof value === 'number' && value >= 0],
  onProgress: aFunction,
  onWarning: aFunction,
};

export const WARMUP_RULES: Record<keyof WarmupOptions, Rule> = {
  ...PREWARM_RULES,
  shapes: [
    'a list of shapes, or of maps from input name to shape, with whole sizes above 0, as in [[1, 224, 224, 3]]',
    (value) =>
      Array.isArray(value) &&
      value.length > 0 &&
      value.every((entry) => (Array.isArray(entry) ? isShape(entry) : allValues(entry, isShape))),
  ],
  inputs: [
    'a tensor, or a list or map of tensors',
    (value) => isTensor(value) || (allValues(value, isTensor) && !!Object.keys(value!).length),
  ],
  outputs: ['a name or a list of names', (value) => [value].flat().every(isName)],
  shapeUniforms: oneOf('auto', true, false),
  genericShaders: aBoolean,
  repeatable: aBoolean,
  deferMisses: aBoolean,
  onMiss: aFunction,
};

export const rulesFor = (...names: (keyof WarmupOptions)[]): Record<string, Rule> =>
  Object.fromEntries(names.map((name) => [name, WARMUP_RULES[name]]));

/** Throws `INVALID_OPTION` for an unknown option, or for a value that breaks its rule. */
export function checkOptions(caller: string, options: unknown, rules: Record<string, Rule>): void {
  const refuse = (problem: string): never => {
    throw new WarmupError('INVALID_OPTION', `${caller}(): ${problem}.`);
  };
  if (!isObject(options)) refuse(`the options must be an object, but are ${describe(options)}`);
  for (const [name, value] of Object.entries(options!)) {
    if (!Object.hasOwn(rules, name)) {
      refuse(`there is no option "${name}". Use one of: ${Object.keys(rules).join(', ')}`);
    }
    const [expected, test] = rules[name];
    if (value !== undefined && !test(value)) {
      refuse(`\`${name}\` must be ${expected}, but is ${describe(value)}`);
    }
  }
}
