// Lets the library's parts intercept TF.js's kernel calls and reads in a fixed order. Each list of
// stages below runs from the outermost to the innermost, whatever the order in which the hooks were
// added.
import { hook, undoAll, type Undo } from '../util/hook.js';
import { isBefore3, oldKernelCall } from './before-3.js';
import { isKnownEngine, type Engine, type KernelCall, type KernelResult } from './engine.js';

const KERNEL_STAGES = [
  // This stage moves a session to the backend that the app has just set, before another stage sees
  // the op.
  'follow',
  'meter',
  'misses',
  'record',
  'model',
  'placement',
  'dryRun',
  // The bridge is last, so that the other stages see an op once, however many backends it is tried
  // on.
  'bridge',
] as const;

const READ_STAGES = [
  // These stages hook the engine.
  'meter',
  'repeat',
  'bridge',
  'mirror',
  // These stages hook a backend.
  'dryRun',
  'interrupt',
  'skipped',
  'queue',
] as const;

/**
 * Wraps each kernel call in `around`. TF.js passes every op through `runKernelFunc`. It passes
 * custom gradients through too, but with no kernel name, and those calls are not wrapped.
 */
export function interceptKernels(
  engine: Engine,
  stage: (typeof KERNEL_STAGES)[number],
  around: (call: KernelCall, run: () => KernelResult) => KernelResult,
): Undo {
  if (!isKnownEngine(engine)) return () => {};
  const isOld = isBefore3(engine);
  return hook(
    engine,
    'runKernelFunc',
    (original, ...args) => {
      const call: KernelCall = isOld ? oldKernelCall(engine, args) : args[0];
      return call.kernelName ? around(call, () => original(...args)) : original(...args);
    },
    -KERNEL_STAGES.indexOf(stage),
  );
}

type Reader = Pick<Engine, 'read' | 'readSync'>;

/**
 * Wraps the reads of an engine or a backend. A tensor's `data` and `dataSync` go through the
 * engine, and then through the backend that holds the data.
 */
export function interceptReads(
  reader: Reader,
  stage: (typeof READ_STAGES)[number],
  {
    read,
    readSync,
  }: { [K in keyof Reader]?: (original: Reader[K], dataId: object) => ReturnType<Reader[K]> },
): Undo {
  const rank = -READ_STAGES.indexOf(stage);
  const hooks: Undo[] = [];
  if (read) hooks.push(hook(reader, 'read', read, rank));
  if (readSync) hooks.push(hook(reader, 'readSync', readSync, rank));
  return () => undoAll(hooks);
}
