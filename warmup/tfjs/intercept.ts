// The one way into TF.js's kernels, and the one into its reads. Each list runs from the outermost stage
// to the innermost, whatever the order in which they were added.
import { hook, undoAll, type Undo } from '../util/hook.js';
import { isBefore3, oldKernelCall } from './before-3.js';
import { isKnownEngine, type Engine, type KernelCall, type KernelResult } from './engine.js';

const KERNEL_STAGES = [
  // Moves a call to the backend that the app has just set, before anything looks at the op.
  'follow',
  'meter',
  'misses',
  'record',
  'model',
  'placement',
  'dryRun',
  // Last, so that the others see an op once, on however many backends it is tried.
  'bridge',
] as const;

const READ_STAGES = [
  // On the engine.
  'meter',
  'repeat',
  'bridge',
  'mirror',
  // On a backend.
  'dryRun',
  'interrupt',
  'skipped',
  'queue',
] as const;

/** Every op reaches its kernel through `runKernelFunc`. Custom gradients do too, with no name. */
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

/** A tensor's `data` and `dataSync` go through the engine, and then through the backend that holds it. */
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
