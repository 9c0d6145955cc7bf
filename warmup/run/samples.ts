import { clone, isTensor, type Engine, type Tensor } from '../tfjs/engine.js';
import { outsideScopes } from '../tfjs/scopes.js';
import type { Undo } from '../util/hook.js';
import type { RunOptions } from './inputs.js';

/**
 * Returns the options with clones in place of the caller's samples, which the caller may dispose as
 * soon as the call returns. A sample that is already disposed is passed on, for `planJobs` to
 * report.
 */
export function holdSamples<O extends RunOptions>(engine: Engine, options: O): [O, release: Undo] {
  const held: Tensor[] = [];
  const hold = (sample: Tensor): Tensor =>
    sample.isDisposed
      ? sample
      : outsideScopes(
          engine,
          () => clone(engine, sample),
          (x) => held.push(x),
        );
  const holdAll = (given: NonNullable<RunOptions['inputs']>): RunOptions['inputs'] => {
    if (isTensor(given)) return hold(given);
    if (Array.isArray(given)) return given.map(hold);
    return Object.fromEntries(Object.entries(given).map(([name, x]) => [name, hold(x)]));
  };
  const inputs = options.inputs && holdAll(options.inputs);
  return [{ ...options, inputs }, () => held.forEach((sample) => sample.dispose())];
}
