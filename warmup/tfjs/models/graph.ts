// Adapts a GraphModel, so that a warm-up can run it a node at a time.
import { messageOf } from '../../error.js';
import { undoAll, type Undo } from '../../util/hook.js';
import { hasMethods } from '../../util/values.js';
import { isKnownEngine, type Engine, type Tensor } from '../engine.js';
import { interceptKernels } from '../intercept.js';
import { outsideScopes } from '../scopes.js';
import type { InputSpec, ModelAdapter } from './adapter.js';
import { steppingExecutor, type Executor } from './graph-stepper.js';

/**
 * The categories of op that rule out a dry run: they branch on values, keep state, or are the app's
 * own or unknown.
 */
const IMPURE = ['control', 'dynamic', 'hash_table', 'custom', undefined];

type Run<Result> = (inputs: Record<string, Tensor>, outputs?: string[]) => Result;

interface GraphModel {
  executor?: Executor;
  inputs: { name: string; shape?: number[]; dtype?: string }[];
  inputNodes: string[];
  weights: Record<string, Tensor[]>;
  modelSignature?: {
    inputs?: Record<
      string,
      { resourceId?: number; tensorShape?: { dim?: { size: number | string }[] } }
    >;
    outputs?: object;
  };
  execute: Run<Tensor | Tensor[]>;
  executeAsync: Run<Promise<Tensor | Tensor[]>>;
}

export const isGraphModel = (value: unknown): value is GraphModel =>
  hasMethods(value, 'execute', 'executeAsync') && 'inputNodes' in (value as object);

export function graphAdapter(model: GraphModel, engine: Engine): ModelAdapter {
  const { executor, modelSignature: signature } = model;
  const nodes = executor?.graph?.nodes;
  const steppable =
    isKnownEngine(engine) &&
    !!nodes &&
    hasMethods(executor, 'processStack', 'executeWithControlFlow');

  const inputs = model.inputs.flatMap(({ name, shape, dtype = 'float32' }, index): InputSpec[] => {
    const key = model.inputNodes[index];
    const { resourceId, tensorShape } = signature?.inputs?.[key] ?? {};
    // An input that is a resource, such as a hash table, is fed by the model itself.
    if (resourceId != null) return [];
    const signed = tensorShape?.dim?.map(({ size }) => +size);
    // TF.js checks an input against the placeholder's shape, and never against the signature's.
    const defaultShape = shape?.map((size, axis) => (size < 0 ? (signed?.[axis] ?? size) : size));
    return [
      { name, aliases: [key, `${name}:0`], shape, defaultShape: defaultShape ?? signed, dtype },
    ];
  });

  const feedOf = (tensors: Tensor[]): Record<string, Tensor> =>
    Object.fromEntries(inputs.map(({ name }, index) => [name, tensors[index]]));

  const predict: ModelAdapter['predict'] = (tensors, outputs) => {
    try {
      return [model.execute(feedOf(tensors), outputs)].flat();
    } catch (error) {
      // TF.js reports a dynamic graph with an error that recommends `executeAsync`.
      if (!messageOf(error).includes('executeAsync')) throw error;
    }
  };

  return {
    model,
    predict,
    inputs,
    steppable,
    pure: steppable && Object.values(nodes).every(({ category }) => !IMPURE.includes(category)),
    steps: steppable ? Object.keys(nodes).length - Object.keys(model.weights).length : 1,
    weights: () => Object.values(model.weights).flat(),
    isDisposed: () => Object.values(model.weights).some(([weight]) => weight?.isDisposed),
    hasOutput: (name) =>
      !nodes ||
      Object.hasOwn(nodes, name.split(':')[0]) ||
      Object.hasOwn(signature?.outputs ?? {}, name),
    describe: () =>
      JSON.stringify([
        Object.values(nodes ?? {}).map(({ op }) => op),
        Object.values(model.weights).map(([weight]) => weight?.shape),
      ]),

    async run(step, tensors, outputs) {
      if (!steppable) {
        const results = await step(() => predict(tensors, outputs));
        return results ?? [await model.executeAsync(feedOf(tensors), outputs)].flat();
      }
      const cleanUps: Undo[] = [];
      const stepper = steppingExecutor(executor!, engine, step, cleanUps);
      // Only the executor is swapped: what the model's initializer sets up stays with the model.
      const view = new Proxy(model, {
        get: (target, key, self) => (key === 'executor' ? stepper : Reflect.get(target, key, self)),
      });
      try {
        const running = outsideScopes(engine, () => view.executeAsync(feedOf(tensors), outputs));
        const results = [await running].flat();
        await step(() => sortNodes(engine, () => model.execute(feedOf(tensors), outputs)));
        return results;
      } catch (error) {
        undoAll(cleanUps);
        throw error;
      } finally {
        stepper.disposeIntermediateTensors?.();
      }
    },
  };
}

/**
 * Has TF.js sort the graph now, so that the app's first inference need not. The first `execute`
 * sorts the nodes and caches their order before it runs a kernel, so this stops it at its first
 * kernel.
 */
function sortNodes(engine: Engine, execute: () => unknown): void {
  const unhook = interceptKernels(engine, 'model', () => {
    throw new Error('sorted');
  });
  try {
    execute();
  } catch {
    // It stopped as planned, or the graph is dynamic and has no fixed order.
  } finally {
    unhook();
  }
}
