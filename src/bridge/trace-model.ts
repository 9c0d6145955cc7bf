import type { Device } from '../../warmup/device.js';
import { makeInput } from '../../warmup/run/inputs.js';
import type { Engine, Tensor } from '../../warmup/tfjs/engine.js';
import type { Steppable } from '../../warmup/tfjs/models/adapter.js';
import { newCanvas } from './pixels.js';
import { valuesIn, type TraceStep, type Value } from './trace.js';

/**
 * Wraps a trace as a model, so that a warm-up can dry-run it on the GPU a step at a time. `prepare`
 * is called with each live tensor of the app's before the GPU uses that tensor.
 */
export function traceAsModel(
  steps: TraceStep[],
  engine: Engine,
  device: Device,
  prepare: (tensor: Tensor) => void,
): Steppable {
  const lastReaders = new Map(steps.flatMap((step) => valuesIn(step).map((x) => [x, step])));

  /**
   * Runs one step on the GPU. `standIns` maps each value of the app's to the tensor that the GPU
   * made in its place.
   */
  function perform(step: TraceStep, standIns: Map<Value, Tensor>): Promise<unknown> | undefined {
    const inputFor = (value: Value): Tensor => {
      const { tensor: x } = value;
      if (standIns.has(value)) return standIns.get(value)!;
      if (x.isDisposed) return makeInput(engine, x.shape, x.dtype);
      prepare(x);
      return x;
    };
    const entries = Object.entries(step.inputs).map(([name, x]) => [name, inputFor(x)] as const);
    if (!step.kernel) return standIns.get(step.inputs.x)?.data();

    const { kernelName, attrs } = step.kernel;
    const inputs = step.isList ? entries.map(([, x]) => x) : Object.fromEntries(entries);
    const [height, width] = step.outputs[0].tensor.shape;
    const pixels = kernelName === 'FromPixels' && { pixels: newCanvas(width, height).canvas };
    [engine.runKernel(kernelName, pixels || inputs, attrs)].flat().forEach((made, index) => {
      const real = step.outputs[index];
      // The size of a result may depend on values, which a dry run does not have.
      if (`${made.shape}` === `${real.tensor.shape}` && lastReaders.has(real)) {
        standIns.set(real, made);
      } else made.dispose();
    });
  }

  return {
    inputs: [],
    // `run` makes each step a dry run itself. A dry run of the whole model would stop at the first
    // read.
    pure: false,
    isDisposed: () => false,
    async run(inStep) {
      const standIns = new Map<Value, Tensor>();
      const reads: unknown[] = [];
      for (const step of steps) {
        const read = await inStep(() => {
          try {
            return [device.dryRun(() => perform(step, standIns))];
          } catch {
            // The kernel may reject made-up inputs, and then compiles at its first real use. If the
            // exception was an interruption, the pass knows that without seeing it.
            return [];
          }
        });
        reads.push(Promise.allSettled(read));
        for (const x of valuesIn(step)) {
          if (lastReaders.get(x) === step) standIns.get(x)?.dispose();
        }
      }
      await Promise.all(reads);
      return [];
    },
  };
}
