import { messageOf } from '../error.js';
import { hasMethods } from '../util/hook.js';
import { aroundKernels, type Engine, type Tensor } from './engine.js';
import type { InputSpec, ModelAdapter, Step } from './model.js';

/** The categories of op that branch on values, keep them, or are the app's own. */
const IMPURE = ['control', 'dynamic', 'hash_table', 'custom', undefined];

type TensorMap = Record<string, (Tensor | undefined)[] | undefined>;

interface StackItem {
  node: { name: string };
}

interface Context {
  dispose(keep: Set<number>): void;
}

interface Executor {
  graph: { nodes: Record<string, { op: string; category?: string }> };
  functionExecutorMap: Record<string, Executor>;
  processStack(
    inputNodes: unknown,
    stack: Pick<StackItem[], 'length' | 'pop' | 'push'>,
    context: Context,
    tensors: TensorMap,
    added: unknown,
    keep: Set<number>,
    ...rest: unknown[]
  ): Promise<unknown>[];
  executeWithControlFlow(
    inputs: unknown,
    context: Context,
    outputs: unknown,
    quiet: boolean,
  ): Promise<TensorMap>;
  disposeIntermediateTensors?(): void;
}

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
  const steppable = !!nodes && hasMethods(executor, 'processStack', 'executeWithControlFlow');

  const inputs = model.inputs.flatMap(({ name, shape, dtype = 'float32' }, index): InputSpec[] => {
    const key = model.inputNodes[index];
    const { resourceId, tensorShape } = signature?.inputs?.[key] ?? {};
    // The model feeds its own resources.
    if (resourceId != null) return [];
    const signed = tensorShape?.dim?.map(({ size }) => +size);
    const sizes = shape?.map((size, axis) => (size < 0 ? (signed?.[axis] ?? size) : size));
    return [{ name, aliases: [key, `${name}:0`], shape: sizes ?? signed, dtype }];
  });

  const feedOf = (tensors: Tensor[]): Record<string, Tensor> =>
    Object.fromEntries(inputs.map(({ name }, index) => [name, tensors[index]]));

  const predict: ModelAdapter['predict'] = (tensors, outputs) => {
    try {
      return [model.execute(feedOf(tensors), outputs)].flat();
    } catch (error) {
      // TF.js's way of saying that the graph is dynamic.
      if (!messageOf(error).includes('executeAsync')) throw error;
      return model.executeAsync(feedOf(tensors), outputs).then((results) => [results].flat());
    }
  };

  return {
    model,
    predict,
    inputs,
    steppable,
    pure: steppable && Object.values(nodes).every(({ category }) => !IMPURE.includes(category)),
    steps: steppable ? Object.keys(nodes).length - Object.keys(model.weights).length : 1,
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
      if (!steppable) return predict(tensors, outputs);
      const cleanUps: (() => void)[] = [];
      const stepper = steppingExecutor(executor!, step, cleanUps);
      // Only the executor is swapped: what the model's initializer sets up stays with the model.
      const view = new Proxy(model, {
        get: (target, key, self) => (key === 'executor' ? stepper : Reflect.get(target, key, self)),
      });
      try {
        const results = [await view.executeAsync(feedOf(tensors), outputs)].flat();
        await step(() => sortNodes(engine, () => model.execute(feedOf(tensors), outputs)));
        return results;
      } catch (error) {
        for (const cleanUp of cleanUps) cleanUp();
        throw error;
      } finally {
        stepper.disposeIntermediateTensors?.();
      }
    },
  };
}

/** The first `execute` sorts the graph and keeps the order. Stopping at its first kernel is enough. */
function sortNodes(engine: Engine, execute: () => unknown): void {
  const unhook = aroundKernels(engine, () => {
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

/**
 * An executor that runs each node as a step. `executeWithControlFlow` calls `processStack` until
 * the stack is empty, and waits for the promises that it returns. The order stays TF.js's: every
 * node that is ready, then whatever the asynchronous ones have made ready.
 */
function steppingExecutor(executor: Executor, step: Step, cleanUps: (() => void)[]): Executor {
  const stepper = Object.create(executor) as Executor;
  let functions: Executor['functionExecutorMap'] | undefined;
  // The bodies of loops and branches have executors of their own.
  Object.defineProperty(stepper, 'functionExecutorMap', {
    get: () =>
      (functions ??= Object.fromEntries(
        Object.entries(executor.functionExecutorMap ?? {}).map(([name, body]) => [
          name,
          steppingExecutor(body, step, []),
        ]),
      )),
  });

  // Unless told that it runs a function, it logs that a static graph needs no `executeAsync`.
  stepper.executeWithControlFlow = (inputs, context, outputs) =>
    executor.executeWithControlFlow.call(stepper, inputs, context, outputs, true);

  stepper.processStack = (inputNodes, stack, context, tensors, added, keep, ...rest) => {
    // TF.js frees nothing when a run throws.
    cleanUps[0] = () => {
      for (const tensor of Object.values(tensors).flat()) {
        if (tensor && !tensor.kept && !keep.has(tensor.id)) tensor.dispose();
      }
      context.dispose(keep);
    };
    const nextRound: StackItem[] = [];

    function runNode(item: StackItem): Promise<unknown>[] {
      let readied = stack;
      const single = {
        length: 1,
        pop(): StackItem {
          single.length = 0;
          return item;
        },
        push: (child: StackItem) => readied.push(child),
      };
      const args = [inputNodes, single, context, tensors, added, keep] as const;
      const promises = executor.processStack.call(stepper, ...args, ...rest);
      readied = nextRound;
      // The round looks at them later, or never if the step is broken off.
      void Promise.allSettled(promises);
      return promises;
    }

    async function round(): Promise<void> {
      const pending: Promise<unknown>[] = [];
      while (stack.length) {
        const item = stack.pop()!;
        const isWeight = tensors[item.node.name];
        pending.push(...(isWeight ? runNode(item) : await step(() => runNode(item))));
      }
      await Promise.all(pending);
      stack.push(...nextRound);
    }
    return [round()];
  };
  return stepper;
}
