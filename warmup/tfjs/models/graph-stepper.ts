import type { Undo } from '../../util/hook.js';
import { awaitedLater } from '../../util/values.js';
import type { Engine, Tensor } from '../engine.js';
import { leaveScopes } from '../scopes.js';
import type { Step } from './adapter.js';

type TensorMap = Record<string, (Tensor | undefined)[] | undefined>;

interface StackItem {
  node: { name: string };
}

interface Context {
  dispose?(keep: Set<number>): void;
}

export interface Executor {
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

/**
 * Wraps a graph's executor so that each node runs as a step. It relies on TF.js's
 * `executeWithControlFlow`, which calls `processStack` until the stack is empty and awaits the
 * promises that it returns. The order stays TF.js's: every node that is ready, then the nodes that
 * asynchronous nodes have made ready. `cleanUps` receives a function that frees the tensors of a
 * failed run.
 */
export function steppingExecutor(
  executor: Executor,
  engine: Engine,
  step: Step,
  cleanUps: Undo[],
): Executor {
  const stepper = Object.create(executor) as Executor;
  let functions: Executor['functionExecutorMap'] | undefined;
  // The bodies of loops and branches have executors of their own.
  Object.defineProperty(stepper, 'functionExecutorMap', {
    get: () =>
      (functions ??= Object.fromEntries(
        Object.entries(executor.functionExecutorMap ?? {}).map(([name, body]) => [
          name,
          steppingExecutor(body, engine, step, []),
        ]),
      )),
  });

  // The last argument tells TF.js that it runs a function's body. Otherwise TF.js logs a warning
  // that a static graph needs no `executeAsync`.
  stepper.executeWithControlFlow = (inputs, context, outputs) =>
    executor.executeWithControlFlow.call(stepper, inputs, context, outputs, true);

  stepper.processStack = (inputNodes, stack, context, tensors, added, keep, ...rest) => {
    // TF.js frees nothing when a run throws.
    cleanUps[0] = () => {
      for (const tensor of Object.values(tensors).flat()) {
        if (tensor && !tensor.kept && !keep.has(tensor.id)) tensor.dispose();
      }
      context.dispose?.(keep);
    };
    const nextRound: StackItem[] = [];

    /**
     * Runs one node, by giving TF.js's `processStack` a stack that holds only that node. Children
     * that become ready at once go on the real stack, and children that become ready later wait for
     * the next round.
     */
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
      // An asynchronous node makes its outputs after its step has ended, so they may land in a
      // scope of the app's. The round awaits these promises later, or never if the step is
      // interrupted.
      return promises.map((promise) =>
        awaitedLater(promise.then((outputs) => leaveScopes(engine, [outputs].flat()))),
      );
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
