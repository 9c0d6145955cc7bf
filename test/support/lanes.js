// A packed texel holds a 2x2 block of the last two dimensions. Along an odd side some lanes are unused.
import { gl } from './backend.js';

const dataOf = ({ dataId }) => tf.backend().texData.get(dataId);

function layoutOf(x) {
  const { texture, texShape, shape } = dataOf(x);
  const [height, width] = texShape.map((side) => Math.ceil(side / 2));
  const [rows, columns] = [shape.at(-2) ?? 1, shape.at(-1) ?? 1];
  const [down, across] = [rows, columns].map((side) => Math.ceil(side / 2));
  /** For each lane in the texture's order, the index of its value, or -1 if it is unused. */
  const lanes = Array.from({ length: 4 * (x.size / (rows * columns)) * down * across }, (_, i) => {
    const line = Math.floor(i / 4 / across);
    const row = 2 * (line % down) + ((i >> 1) & 1);
    const column = 2 * ((i >> 2) % across) + (i & 1);
    const index = (Math.floor(line / down) * rows + row) * columns + column;
    return row < rows && column < columns ? index : -1;
  });
  return { texture: texture.texture ?? texture, width, height, lanes };
}

/** Puts a new tensor in a packed texture with `poison` in its unused lanes, as TF.js's shaders may. */
export function poisoned(x, poison) {
  const { values } = dataOf(x);
  dataOf(x).isPacked = true;
  tf.backend().uploadToGPU(x.dataId);
  const { texture, width, height, lanes } = layoutOf(x);
  const texels = new Float32Array(4 * width * height).fill(poison);
  texels.set(lanes.map((index) => (index < 0 ? poison : values[index])));
  tf.backend().gpgpu.uploadDenseMatrixToTexture(texture, width, height, texels);
  return x;
}

/** What the unused lanes of a tensor hold. There are none unless it is in a packed texture. */
export function unusedLanes(x) {
  if (!dataOf(x).isPacked || !dataOf(x).texture) return [];
  const { texture, width, height, lanes } = layoutOf(x);
  const texels = new Float32Array(4 * width * height);
  tf.backend().gpgpu.downloadMatrixDriver(texture, () =>
    gl().readPixels(0, 0, width, height, gl().RGBA, gl().FLOAT, texels),
  );
  return lanes.flatMap((index, lane) => (index < 0 ? texels[lane] : []));
}
