// Turns the `shapes`, `inputs` and `outputs` options into checked runs for each model, and makes
// input tensors.
import { WarmupError, type ErrorCode } from '../error.js';
import { isTensor, type Engine, type Tensor } from '../tfjs/engine.js';
import type { InputSpec, ModelAdapter, Steppable } from '../tfjs/models/adapter.js';
import { sizeOf } from '../util/shapes.js';

/**
 * A gigabyte of floats. A larger input is taken for a mistake, and refused before it exhausts
 * memory.
 */
const MAX_INPUT_VALUES = 2 ** 28;
/**
 * The placeholder for a free dimension in the call that an error message suggests. Any plausible
 * size would do.
 */
const EXAMPLE_SIZE = 64;

export type Shape = readonly number[];

export interface RunOptions {
  /** One entry for each run: a shape, or a map from input name to shape. */
  shapes?: readonly (Shape | Readonly<Record<string, Shape>>)[];
  /** Sample tensors for a run. They stay the caller's. */
  inputs?: Tensor | readonly Tensor[] | Readonly<Record<string, Tensor>>;
  /** The output nodes that the app asks for. */
  outputs?: string | readonly string[];
}

/** What to feed each input, in the model's order: the caller's sample, or zeros of a shape. */
export type Run = (Tensor | number[])[];

/** One model, with the runs to make on it and the outputs to ask for. */
export interface Job<Adapter = ModelAdapter> {
  adapter: Adapter;
  runs: Run[];
  outputs?: string[];
}

function refuse(code: ErrorCode, message: string): never {
  throw new WarmupError(code, message);
}

const show = (shape: Shape): string => `[${shape.map((size) => (size < 0 ? '?' : size))}]`;
const namesOf = (specs: InputSpec[]): string => specs.map(({ name }) => `"${name}"`).join(', ');
const answersTo = (spec: InputSpec, name: string): boolean =>
  spec.name === name || spec.aliases.includes(name);

/**
 * Works out and checks every run before any tensor is made. With several models, an input or output
 * name need exist in only one of them.
 */
export function planJobs(adapters: ModelAdapter[], options: RunOptions): Job[] {
  const { shapes = [], inputs } = options;
  const entries: unknown[] = inputs ? [inputs, ...shapes] : shapes.length ? [...shapes] : [{}];
  const outputs = [options.outputs ?? []].flat();
  const specs = adapters.flatMap((adapter) => adapter.inputs);
  for (const name of entries.filter(isMap).flatMap(Object.keys)) {
    if (specs.some((spec) => answersTo(spec, name))) continue;
    refuse('UNKNOWN_INPUT', `The model has no input "${name}". Use ${namesOf(specs)}.`);
  }
  for (const name of outputs) {
    if (adapters.some((adapter) => adapter.hasOutput(name))) continue;
    refuse('UNKNOWN_OUTPUT', `The model has no output "${name}". Use a name that execute() takes.`);
  }
  adapters.forEach(checkAlive);
  for (const entry of entries.filter(isMap)) requireShapes(specs, entry);

  return adapters.map((adapter) => {
    const own = outputs.filter((name) => adapter.hasOutput(name));
    const runs = entries.map((entry) =>
      byInput(adapter.inputs, entry).map((given, index) => resolve(adapter.inputs[index], given)),
    );
    return { adapter, runs, outputs: own.length ? own : undefined };
  });
}

export function checkAlive(adapter: Steppable): void {
  if (adapter.isDisposed()) refuse('MODEL_DISPOSED', 'The model is disposed. Load it again.');
}

const isMap = (entry: unknown): entry is Record<string, unknown> =>
  !Array.isArray(entry) && !isTensor(entry);

/** Puts the shapes or samples of one entry into the order of the model's inputs. */
function byInput(specs: InputSpec[], entry: unknown): unknown[] {
  if (isMap(entry)) {
    return specs.map((spec) => Object.entries(entry).find(([name]) => answersTo(spec, name))?.[1]);
  }
  const list = Array.isArray(entry) && isTensor(entry[0]) ? entry : [entry];
  if (list.length === specs.length) return list;
  const counts = `${list.length} given, but the model has ${specs.length}: ${namesOf(specs)}`;
  return refuse('SHAPE_MISMATCH', `Wrong number of inputs: ${counts}. Pass a map by input name.`);
}

/**
 * Returns the shape that the model declares for an input, with a free batch size set to 1. Other
 * free dimensions stay negative.
 */
const defaultOf = ({ shape, defaultShape = shape }: InputSpec): number[] | undefined =>
  defaultShape?.map((size, axis) => (size < 0 && !axis ? 1 : size));

/** Throws if a run leaves any input's shape undecided, and names all such inputs in one error. */
function requireShapes(specs: InputSpec[], entry: Record<string, unknown>): void {
  const given = byInput(specs, entry);
  const open = specs.filter((spec, i) => !given[i] && !defaultOf(spec)?.every((size) => size >= 0));
  if (!open.length) return;

  const facts = open.map(({ name, shape, defaultShape = shape }) => {
    const has = defaultShape ? `the shape ${show(defaultShape)}` : 'no known shape';
    return `Input "${name}" has ${has}.`;
  });
  const example = Object.fromEntries([
    ...Object.entries(entry).map(([name, x]) => [name, isTensor(x) ? x.shape : x]),
    ...open.map((spec) => [
      spec.name,
      (defaultOf(spec) ?? [1, -1]).map((size) => (size < 0 ? EXAMPLE_SIZE : size)),
    ]),
  ]);
  refuse(
    'SHAPE_REQUIRED',
    `${facts.join(' ')} Pass a sample of each in \`inputs\`, or give \`shapes\`, with the app's sizes ` +
      `for each ${EXAMPLE_SIZE}:\nwarmup(model, { shapes: [${JSON.stringify(example)}] })`,
  );
}

/**
 * Names the string inputs that have no sample. They get empty strings, on which a graph may skip
 * its work.
 */
export const unsampledText = ({ adapter, runs }: Job): string[] =>
  adapter.inputs
    .filter(({ dtype }, index) => dtype === 'string' && !runs.some((run) => isTensor(run[index])))
    .map(({ name }) => name);

/**
 * Checks the sample or shape that was given for one input, and falls back on the input's default
 * shape.
 */
function resolve(spec: InputSpec, given: unknown): Run[number] {
  const { name, shape: wanted } = spec;
  const input = `Input "${name}"`;
  const sample = isTensor(given) ? given : undefined;
  const shape = sample?.shape ?? (given as number[] | undefined) ?? defaultOf(spec)!;
  if (
    wanted &&
    (shape.length !== wanted.length || wanted.some((n, i) => n >= 0 && n !== shape[i]))
  ) {
    const rank = `rank ${wanted.length}, ${show(wanted)}`;
    refuse('SHAPE_MISMATCH', `${input} needs a shape of ${rank}, but was given ${show(shape)}.`);
  }
  if (sample?.isDisposed) {
    refuse('INVALID_OPTION', `${input} was given a disposed tensor in \`inputs\`.`);
  }
  if (!sample && sizeOf(shape) > MAX_INPUT_VALUES) {
    refuse('INVALID_OPTION', `${input} at ${show(shape)} is past the limit of 2^28 values.`);
  }
  return sample ?? [...shape];
}

/** Makes a tensor of zeros or empty strings, or of the numbers that `valueAt` returns. */
export function makeInput(
  engine: Engine,
  shape: number[],
  dtype: string,
  valueAt?: (index: number) => number,
): Tensor {
  const size = sizeOf(shape);
  if (dtype === 'string') return engine.makeTensor(Array(size).fill(''), shape, dtype);
  const values = new ({ int32: Int32Array, bool: Uint8Array }[dtype] ?? Float32Array)(size);
  return engine.makeTensor(
    valueAt ? values.map((_, index) => valueAt(index)) : values,
    shape,
    dtype,
  );
}
