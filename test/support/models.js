// Small models with seeded weights, built on the page's `tf`.
import { sample } from './corpus.js';

export function seeded(model) {
  const weights = model.weights.map(({ shape }, seed) => sample({ shape }, seed));
  model.setWeights(weights);
  tf.dispose(weights);
  return model;
}

export const stack = (...layers) => seeded(tf.sequential({ layers }));

export const CONV_INPUT = { shape: [1, 17, 16, 3] };

export const convNet = (inputShape = CONV_INPUT.shape.slice(1)) =>
  stack(
    tf.layers.conv2d({ inputShape, filters: 8, kernelSize: 3, activation: 'relu' }),
    tf.layers.depthwiseConv2d({ kernelSize: 3, padding: 'same' }),
    tf.layers.maxPooling2d({ poolSize: 2 }),
    tf.layers.conv2d({ filters: 5, kernelSize: 1, activation: 'tanh' }),
  );

export const DENSE_INPUT = { shape: [1, 200] };

export const denseNet = (activation = 'sigmoid') =>
  stack(
    tf.layers.dense({ inputShape: [200], units: 150, activation }),
    tf.layers.dense({ units: 7 }),
  );

/** A layer that runs `call` on its one input and keeps its shape. */
export function lambda(call, config = {}) {
  const layer = tf.layers.activation({ activation: 'linear', ...config });
  layer.call = (inputs) => tf.tidy(() => call([inputs].flat()[0]));
  return layer;
}

const TYPES = { float32: 'DT_FLOAT', int32: 'DT_INT32', bool: 'DT_BOOL', string: 'DT_STRING' };

export const placeholder = (name, shape, dtype = 'float32') => ({
  name,
  op: 'Placeholder',
  attr: {
    dtype: { type: TYPES[dtype] },
    shape: { shape: { dim: shape.map((size) => ({ size })) } },
  },
});

export const node = (name, op, input, attr = {}) => ({ name, op, input, attr });

/** A GraphModel. `weights` maps names to tensors, which it disposes. */
export async function graph(nodes, weights = {}, functions = []) {
  const { data, specs } = await tf.io.encodeWeights(weights);
  tf.dispose(weights);
  const constants = Object.keys(weights).map((name) => node(name, 'Const', []));
  const modelTopology = {
    node: [...constants, ...nodes],
    versions: {},
    library: { function: functions },
  };
  return tf.loadGraphModel({
    load: async () => ({ modelTopology, weightSpecs: specs, weightData: data }),
  });
}

/** Runs a shader of our own through the backend, as an app's custom kernel would. */
export function customShader(x, userCode, more) {
  const program = { variableNames: ['A'], outputShape: x.shape, userCode, ...more };
  const { dataId, shape, dtype } = tf.backend().runWebGLProgram(program, [x], 'float32');
  return tf.engine().makeTensorFromDataId(dataId, shape, dtype);
}
