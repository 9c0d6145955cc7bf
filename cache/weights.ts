interface Weight {
  shape: number[];
  dtype: string;
  quantization?: { dtype: string };
}

/** Weights that lie end to end in the shards at `paths`. */
export interface WeightGroup {
  paths: string[];
  weights: Weight[];
}

export interface ModelJson {
  modelTopology?: { node?: unknown };
  weightsManifest?: WeightGroup[];
}

/** TF.js asks for a shard in the model's folder, with the query of the model's own URL. */
export const shardUrl = (path: string, model: URL): URL =>
  new URL(`./${path}${model.search}`, model);

/** A dtype's name ends in its bits, as `uint8` and `complex64` do. A `bool` takes a byte. */
const bytesPerValue = (dtype: string): number => Number(/\d+/.exec(dtype) ?? 8) / 8;

/** How many bytes a group's weights take, as TF.js decodes them from `data`, its shards. */
export async function bytesNeeded({ weights }: WeightGroup, data: Blob): Promise<number> {
  let view: DataView | undefined;
  let needed = 0;
  for (const { shape, dtype, quantization } of weights) {
    let count = shape.reduce((product, size) => product * size, 1);
    if (dtype !== 'string') {
      needed += count * bytesPerValue(quantization?.dtype ?? dtype);
      continue;
    }
    // Each string follows its length, which takes four bytes.
    view ??= new DataView(await data.arrayBuffer());
    for (; count > 0 && needed + 4 <= data.size; count--) {
      needed += 4 + view.getUint32(needed, true);
    }
    needed += 4 * count;
  }
  return needed;
}
