// Adapts a LayersModel, so that a warm-up can run it a layer at a time.
import { hasMethods } from '../../util/values.js';
import { isBefore3, oldOps } from '../before-3.js';
import { clone, isKnownEngine, type Engine, type Tensor } from '../engine.js';
import type { ModelAdapter, Step } from './adapter.js';
import { applyAbridged, isLong, type SequenceLayer } from './sequences.js';

/**
 * The default `batchSize` of TF.js's `predict`, which runs a larger batch in pieces of this size.
 */
const BATCH_SIZE = 32;

/** The common built-in layers that keep no state between calls, and so can be dry-run. */
const PURE =
  /^(InputLayer|Model|Functional|Sequential|Dense|(Depthwise|Separable)?Conv\dD(Transpose)?|(Batch|Layer)Normalization|Activation|(Leaky|P)?ReLU|Softmax|Add|Multiply|Concatenate|Flatten|Reshape|Dropout|(ZeroPadding|UpSampling|(Global)?(Max|Average)Pooling)\dD)$/;

/** The built-in layers that loop over the second axis of their first input. */
const LOOPING = /^((Simple)?RNN|GRU|LSTM|ConvLSTM2D|Bidirectional|TimeDistributed)$/;

type Mask = Tensor | null | undefined;

/** The part of `tf.SymbolicTensor` that we use. */
interface Symbolic {
  name: string;
  shape: (number | null)[];
  dtype?: string;
  sourceLayer: Layer;
  nodeIndex: number;
  inputs?: Symbolic[];
}

interface Layer extends SequenceLayer {
  name: string;
  stateful?: boolean;
  supportsMasking?: boolean;
  inboundNodes: { outputTensors: Symbolic[] }[];
  /** A recurrent layer's states. */
  states_?: Tensor[] | null;
  layers?: Layer[];
  layer?: Layer;
  forwardLayer?: Layer;
  backwardLayer?: Layer;
  getClassName(): string;
  apply(inputs: Tensor[], kwargs?: { mask?: Mask }): Tensor | Tensor[];
  computeMask(inputs: Tensor[], masks: Mask[]): Mask | Mask[];
}

interface LayersModel extends Layer {
  layers: Layer[];
  inputs: Symbolic[];
  outputs: Symbolic[];
  inputNames?: string[];
  weights: { shape: number[]; val?: Tensor }[];
  /** Zero once disposed. */
  _refCount?: number;
  predict(inputs: Tensor | Tensor[]): Tensor | Tensor[];
  execute(inputs: Tensor[], outputs: string[]): Tensor[];
}

export const isLayersModel = (value: unknown): value is LayersModel =>
  hasMethods(value, 'predict', 'execute') &&
  !!(value as LayersModel).outputs?.length &&
  Array.isArray((value as LayersModel).layers);

export function layersAdapter(model: LayersModel, engine: Engine): ModelAdapter {
  const all = withInnerLayers(model);
  const steppable =
    isKnownEngine(engine) &&
    model.outputs.every(
      ({ sourceLayer }) => hasMethods(sourceLayer, 'apply') && sourceLayer.inboundNodes,
    );
  const isOld = isBefore3(engine);
  const findOutput = (name: string): Symbolic | undefined =>
    model.layers
      .flatMap(({ inboundNodes }) => inboundNodes?.[0]?.outputTensors ?? [])
      .find((output) => output.name === name);

  /** Runs `work` on copies of the recurrent states, which a stateful layer disposes and replaces. */
  function keepingStates<T>(root: Layer, work: () => T): T {
    const layers = withInnerLayers(root).filter((layer) => 'states_' in layer && layer.stateful);
    const saved = layers.map(({ states_ }) => states_);
    for (const layer of layers) layer.states_ &&= layer.states_.map((x) => clone(engine, x));
    try {
      return work();
    } finally {
      layers.forEach((layer, index) => {
        layer.states_?.forEach((state) => state.dispose());
        layer.states_ = saved[index];
      });
    }
  }

  /**
   * Does what TF.js's `execute` does, a layer at a time, with the same order, masks and early
   * disposal.
   */
  async function walk(
    step: Step,
    { inputs }: LayersModel,
    outputs: Symbolic[],
    feeds: Tensor[],
    abridged: boolean,
    kwargs: { mask?: Mask } = {},
  ): Promise<Tensor[]> {
    const values = new Map(inputs.map((input, index) => [input, feeds[index]]));
    const masks = new Map<Symbolic, Mask>();
    const order = sorted(outputs, inputs);
    const lastReader = new Map(order.flatMap((node) => node.inputs!.map((input) => [input, node])));

    for (const node of order) {
      const layer = node.sourceLayer;
      const args = node.inputs!.map((input) => values.get(input)!);
      const argMasks = node.inputs!.map((input) => masks.get(input));
      if (argMasks.some(Boolean)) kwargs.mask = argMasks[0];
      // `kwargs` is copied, because a recurrent layer writes its initial states into the object
      // that it is given.
      const apply = (given: Tensor[]): Tensor[] =>
        [keepingStates(layer, () => layer.apply(given, { ...kwargs }))].flat();
      let results: Tensor[];
      if (isLayersModel(layer)) {
        results = await walk(step, layer, layer.outputs, args, abridged, kwargs);
      } else if (abridged && !isOld && isBuiltIn(layer, LOOPING) && isLong(args[0])) {
        results = await applyAbridged(engine, step, { layer, args, kwargs, apply });
      } else results = await step(() => apply(args));
      const mask = layer.supportsMasking
        ? await step(() => layer.computeMask(args, argMasks))
        : null;

      layer.inboundNodes[node.nodeIndex].outputTensors.forEach((output, index) => {
        if (values.has(output)) return;
        values.set(output, results[index]);
        masks.set(output, [mask].flat()[0]);
      });
      for (const input of node.inputs!) {
        const value = values.get(input)!;
        const isOurs = !inputs.includes(input) && !outputs.includes(input) && !value.kept;
        if (isOurs && lastReader.get(input) === node && !results.includes(value)) value.dispose();
      }
    }
    return outputs.map((output) => values.get(output)!);
  }

  /**
   * Does what TF.js's `predict` does. That slices the input even if it fits one batch, and the
   * slice decides how the input is uploaded.
   */
  async function walkBatches(step: Step, inputs: Tensor[], abridged: boolean): Promise<Tensor[]> {
    const [samples] = inputs[0].shape;
    const batches: Tensor[][] = [];
    for (let start = 0; start < samples; start += BATCH_SIZE) {
      const rows = Math.min(BATCH_SIZE, samples - start);
      const slice = (x: Tensor): Tensor => {
        const begin = x.shape.map((_, axis) => (axis ? 0 : start));
        const size = [rows, ...x.shape.slice(1)];
        return isOld
          ? oldOps(x).slice(begin, size)
          : engine.runKernel('Slice', { x }, { begin, size });
      };
      const batch = await step(() => inputs.map(slice));
      batches.push(await walk(step, model, model.outputs, batch, abridged));
    }
    if (batches.length === 1) return batches[0];
    const concat = (index: number): Tensor => {
      const parts = batches.map((batch) => batch[index]);
      return isOld
        ? oldOps(parts[0]).concat(parts.slice(1))
        : engine.runKernel('Concat', parts, { axis: 0 });
    };
    return step(() => model.outputs.map((_, index) => concat(index)));
  }

  const predict = (inputs: Tensor[], outputs?: string[]): Tensor[] =>
    keepingStates(model, () =>
      [outputs ? model.execute(inputs, outputs) : model.predict(inputs)].flat(),
    );

  return {
    model,
    predict,
    steppable,
    pure: steppable && all.every((layer) => isBuiltIn(layer, PURE)),
    weights: () => model.weights.flatMap(({ val }) => val ?? []),
    steps: steppable ? all.reduce((sum, layer) => sum + (layer.supportsMasking ? 2 : 1), 0) : 1,
    inputs: model.inputs.map(({ name, shape, dtype = 'float32', sourceLayer }, index) => ({
      name: model.inputNames?.[index] ?? name,
      aliases: [name, sourceLayer?.name],
      shape: shape.map((size) => size ?? -1),
      dtype,
    })),
    isDisposed: () => model._refCount === 0 || model.weights.some(({ val }) => val?.isDisposed),
    hasOutput: (name) => !steppable || !!findOutput(name),
    describe: () =>
      JSON.stringify([
        all.map((layer) => layer.getClassName?.()),
        model.weights.map(({ shape }) => shape),
      ]),

    async run(step, inputs, outputs, abridged = false) {
      if (!steppable) return step(() => predict(inputs, outputs));
      if (!outputs) return walkBatches(step, inputs, abridged);
      return walk(step, model, outputs.map(findOutput) as Symbolic[], inputs, abridged);
    },
  };
}

/**
 * Whether a layer is TF.js's own, with one of these names. A subclass inherits its parent's name, or
 * may repeat it, whereas each of TF.js's classes declares a name that none of its ancestors has.
 */
function isBuiltIn(layer: Layer, names: RegExp): boolean {
  const name = layer.getClassName?.();
  const inherited = Object.getPrototypeOf(layer.constructor) as { className?: string };
  const isPatched = ['call', 'apply'].some((method) => Object.hasOwn(layer, method));
  return names.test(name) && inherited.className !== name && !isPatched;
}

function withInnerLayers(layer: Layer): Layer[] {
  const { layers = [], layer: wrapped, forwardLayer, backwardLayer } = layer;
  const inner = [...layers, wrapped, forwardLayer, backwardLayer].filter((each) => !!each);
  return [layer, ...inner.flatMap(withInnerLayers)];
}

/**
 * Lists the symbolic tensors that `outputs` depend on, each after its inputs. It does not recurse,
 * since a model may be thousands of layers deep.
 */
function sorted(outputs: Symbolic[], inputs: Symbolic[]): Symbolic[] {
  const done = new Set(inputs);
  const order: Symbolic[] = [];
  const stack = [...outputs].reverse();
  while (stack.length) {
    const top = stack.at(-1)!;
    const waiting = done.has(top) ? [] : top.inputs!.filter((input) => !done.has(input));
    if (waiting.length) {
      stack.push(...waiting);
      continue;
    }
    stack.pop();
    if (!done.has(top)) order.push(top);
    done.add(top);
  }
  return order;
}
