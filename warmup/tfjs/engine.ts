// Finds TF.js's engine, declares the parts of it that we rely on, and has small helpers for its
// tensors and flags.
import type { Op } from '../manifest.js';
import { WarmupError, messageOf } from '../error.js';
import { hook, type Undo } from '../util/hook.js';
import { hasMethods } from '../util/values.js';
import { isBefore3 } from './before-3.js';

/** The part of `tf.Tensor` that we use. A tensor of any copy of TF.js fits. */
export interface Tensor {
  readonly id: number;
  readonly shape: number[];
  readonly dtype: string;
  readonly dataId: object;
  readonly isDisposed: boolean;
  kept: boolean;
  clone(): Tensor;
  data(): Promise<unknown>;
  dispose(): void;
}

/** The part of the `tf` namespace that we use. */
export interface TfNamespace {
  engine(): unknown;
  version_core?: string;
}

export interface Backend {
  read(dataId: object): Promise<unknown>;
  readSync(dataId: object): unknown;
  incRef(dataId: object): void;
  numDataIds(): number;
  /** Only the GPU backends have this method. */
  uploadToGPU?(dataId: object): void;
  dispose(): void;
}

export interface Env {
  /** A flag is here once it has been set or read. */
  flags: Record<string, boolean | number | string>;
  flagRegistry: Record<string, unknown>;
  get(flag: string): boolean | number | string;
  set(flag: string, value: boolean | number | string): void;
}

export interface KernelCall {
  kernelName: string;
  /** A map or a list. Besides tensors it may hold an image, or nothing for an optional input. */
  inputs: Record<string, Partial<Tensor> | undefined>;
  attrs?: object;
}

export type KernelResult = Tensor | Tensor[];

/** What `tidy` and `startScope` open. */
export interface Scope {
  id: number;
  name: string;
  track: Tensor[];
}

export interface Engine {
  ENV: Env;
  backendName: string;
  /** Initialises the best backend if none is active, and throws while one is starting. */
  readonly backend: Backend;
  backendInstance?: Backend;
  pendingBackendInit?: Promise<boolean> | null;
  state: {
    activeScope: Scope | null;
    scopeStack: Scope[];
    nextScopeId: number;
    kernelDepth: number;
    tensorInfo: WeakMap<object, { backend: Backend; shape: number[]; dtype: string }>;
  };
  ready(): Promise<void>;
  read(dataId: object): Promise<unknown>;
  readSync(dataId: object): unknown;
  readToGPU?(dataId: object, options?: unknown): unknown;
  removeDataId(dataId: object, backend: Backend): void;
  runKernel(name: string, inputs: object, attrs?: object): Tensor;
  runKernelFunc(call: KernelCall): KernelResult;
  makeTensor(values: unknown, shape: number[], dtype: string): Tensor;
  makeTensorFromDataId(dataId: object, shape: number[], dtype: string): Tensor;
  nextTensorId(): number;
  moveData(backend: Backend, dataId: object): void;
  track(tensor: Tensor): Tensor;
}

const globals = globalThis as { tf?: TfNamespace; _tfengine?: Engine };

let inherited: TfNamespace | undefined;

/**
 * Sets the TF.js for later calls that pass no `tf`. With no argument, such calls use the page's
 * globals again.
 */
export function inheritNamespace(tf?: TfNamespace): void {
  inherited = tf;
}

const namespace = (tf?: TfNamespace): TfNamespace | undefined =>
  tf ?? inherited ?? (hasMethods(globals.tf, 'engine') ? globals.tf : undefined);

export const isLoaded = (tf?: TfNamespace): boolean => !!(namespace(tf) ?? globals._tfengine);

/** Every copy of TF.js in a realm shares the engine at `_tfengine`, so we need import none. */
export function findEngine(tf?: TfNamespace): Engine {
  const engine = (namespace(tf)?.engine() as Engine | undefined) ?? globals._tfengine;
  if (engine) return engine;
  throw new WarmupError('NO_BACKEND', 'TF.js is not loaded. Load it first, or pass it as `tf`.');
}

/**
 * Calls `listener` when TF.js loads. The first thing that TF.js does is to make an engine, with no
 * backend yet, and assign it to `_tfengine`, which this watches with a setter.
 */
export function onEngine(listener: (engine: Engine) => void): Undo {
  // Another copy of this library may be waiting too.
  const earlier = Object.getOwnPropertyDescriptor(globals, '_tfengine');
  let isWaiting = true;
  const stop = (): void => {
    isWaiting = false;
    if (Object.getOwnPropertyDescriptor(globals, '_tfengine')?.set !== set) return;
    if (earlier) Object.defineProperty(globals, '_tfengine', earlier);
    else delete globals._tfengine;
  };
  const set = (engine: Engine): void => {
    const isWanted = isWaiting;
    stop();
    globals._tfengine = engine;
    if (isWanted) listener(engine);
  };
  Object.defineProperty(globals, '_tfengine', { set, configurable: true });
  return stop;
}

/** True if the engine has the internals of TF.js 1.3 to 4. We hook nothing on any other engine. */
export const isKnownEngine = (engine: Engine): boolean =>
  (isBefore3(engine) || Object.getPrototypeOf(engine).runKernelFunc?.length === 1) &&
  hasMethods(engine, 'track', 'read', 'readSync', 'moveData', 'setupRegisteredKernels');

/** Before TF.js 1.3 we cannot even make a model's input. */
export const makesTensors = (engine: Engine): boolean => hasMethods(engine, 'makeTensor');

export const tfjsVersion = (tf?: TfNamespace): string => namespace(tf)?.version_core ?? 'unknown';

export async function backendReady(engine: Engine): Promise<Backend> {
  try {
    await engine.ready();
    return engine.backend;
  } catch (error) {
    const message = `TF.js has no working backend; import one first. ${messageOf(error)}`;
    throw new WarmupError('NO_BACKEND', message, error);
  }
}

export const isTensor = (value: unknown): value is Tensor =>
  hasMethods(value, 'data', 'dataSync', 'dispose');

export const inputsOf = ({ inputs }: KernelCall): Tensor[] =>
  Object.values(inputs).filter((input): input is Tensor => !!input?.shape);

export function opOf(call: KernelCall, outputs: KernelResult): Op {
  const shapes = (tensors: Tensor[]): number[][] => tensors.map(({ shape }) => [...shape]);
  return {
    kernel: call.kernelName,
    inputShapes: shapes(inputsOf(call)),
    outputShapes: shapes([outputs].flat()),
    count: 1,
  };
}

/**
 * Calls `listener` with each new tensor. TF.js passes every tensor but a variable through `track`.
 */
export function onNewTensor(engine: Engine, listener: (tensor: Tensor) => void): Undo {
  if (!isKnownEngine(engine)) return () => {};
  return hook(engine, 'track', (original, tensor) => {
    listener(tensor);
    return original(tensor);
  });
}

/** A new tensor on the same data, as `Identity` gives, but with no kernel and on any backend. */
export function clone(engine: Engine, tensor: Tensor): Tensor {
  if (!isKnownEngine(engine) || isBefore3(engine)) return tensor.clone();
  const { dataId, shape, dtype } = tensor;
  engine.state.tensorInfo.get(dataId)!.backend.incRef(dataId);
  return engine.makeTensorFromDataId(dataId, shape, dtype);
}

/** A number above the id of every tensor and variable so far, and below that of every later one. */
export const idWatermark = (engine: Engine): number => engine.nextTensorId();

/**
 * Empties the list, and disposes each tensor that `tf.keep` has not marked, as the end of a `tidy`
 * does.
 */
export function disposeUnkept(tensors: Tensor[]): void {
  for (const tensor of tensors.splice(0)) if (!tensor.kept) tensor.dispose();
}

/** Setting or reading a flag that this TF.js lacks would throw. */
export const isRegistered = (env: Env, flag: string): boolean =>
  Object.hasOwn(env.flagRegistry, flag);

/** Reads a flag without leaving it in `flags`, where it would look like the app's own setting. */
export function peekFlag(env: Env, flag: string): Env['flags'][string] | undefined {
  if (flag in env.flags || !isRegistered(env, flag)) return env.flags[flag];
  return withFlags(env, {}, () => env.get(flag));
}

/** Runs `work` with some flags changed, and forgets the flags that it reads meanwhile. */
export function withFlags<T>(env: Env, changes: Env['flags'], work: () => T): T {
  const { flags } = env;
  env.flags = { ...flags, ...changes };
  try {
    return work();
  } finally {
    env.flags = flags;
  }
}
