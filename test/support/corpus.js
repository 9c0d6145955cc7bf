// The pretrained models, and seeded input for them. `tf` is the page's.
export const CORPUS = {
  blazeface: { url: '/models/human/blazeface.json', shape: [1, 256, 256, 3] },
  facemesh: { url: '/models/human/facemesh.json', shape: [1, 192, 192, 3] },
  movenet: { url: '/models/human/movenet-lightning.json', shape: [1, 192, 192, 3], dtype: 'int32' },
  esrgan: { url: '/models/esrgan/model.json', shape: [1, 64, 64, 3], layers: true },
  mobilenet: { url: '/models/mobilenet/model.json', shape: [1, 224, 224, 3], layers: true },
};

/** For the benchmark of a download, which needs more than one model of 4 MB. */
export const FACERES = { url: '/models/human/faceres.json', shape: [1, 224, 224, 3] };

/** These too can be named in the benchmark. No setting of the library was chosen on them. */
export const UNTUNED = {
  emotion: { url: '/models/human/emotion.json', shape: [1, 64, 64, 1] },
  hand: { url: '/models/human/handlandmark-lite.json', shape: [1, 224, 224, 3] },
};

export const MODELS = { ...CORPUS, ...UNTUNED, faceres: FACERES };

export const HANDTRACK = {
  url: '/models/human/handtrack.json',
  shape: [1, 320, 320, 3],
  dtype: 'int32',
};

export const load = ({ url, layers }) =>
  layers ? tf.loadLayersModel(url) : tf.loadGraphModel(url);

/** Gives numbers in [0, 1), the same for the same seed. */
export function random(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

/** Floats in [-1, 1), or integers up to 255. */
export function sample({ shape, dtype = 'float32' }, seed = 1) {
  const next = random(seed);
  const values = new (dtype === 'int32' ? Int32Array : Float32Array)(
    shape.reduce((a, b) => a * b, 1),
  );
  for (let i = 0; i < values.length; i++) {
    values[i] = dtype === 'int32' ? 256 * next() : 2 * next() - 1;
  }
  return tf.tensor(values, shape, dtype);
}

/** Reads and disposes one output or several. */
export async function readAll(outputs) {
  const tensors = [outputs].flat();
  const values = await Promise.all(tensors.map((tensor) => tensor.data()));
  for (const tensor of tensors) tensor.dispose();
  return values;
}

/** One inference as an app makes it: upload, predict, read back. It disposes `input`. */
export async function infer(model, input) {
  const outputs = await readAll(model.predict(input));
  tf.dispose(input);
  return outputs;
}
