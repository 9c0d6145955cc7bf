// Works out where a model's weight shards are and how long they must be, to detect a truncated
// file.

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

/** The bytes of a group's shards. A `Blob` will do. */
export interface WeightData {
  size: number;
  slice(from: number, to: number): { arrayBuffer(): Promise<ArrayBuffer> };
}

export interface ModelJson {
  modelTopology?: { node?: unknown };
  weightsManifest?: WeightGroup[];
}

/**
 * The lengths of string weights are read in chunks of this size. A megabyte keeps the reads few,
 * without holding a whole model in memory.
 */
const WINDOW_BYTES = 2 ** 20;

/** TF.js asks for a shard in the model's folder, with the query of the model's own URL. */
export const shardUrl = (path: string, model: URL): URL =>
  new URL(`./${path}${model.search}`, model);

/** A dtype's name ends in its bits, as `uint8` and `complex64` do. A `bool` takes a byte. */
const bytesPerValue = (dtype: string): number => Number(/\d+/.exec(dtype) ?? 8) / 8;

/** How many bytes a group's weights take, as TF.js decodes them from `data`, its shards. */
export async function bytesNeeded({ weights }: WeightGroup, data: WeightData): Promise<number> {
  let window = { start: 0, view: new DataView(new ArrayBuffer(0)) };
  let needed = 0;
  for (const { shape, dtype, quantization } of weights) {
    let count = shape.reduce((product, size) => product * size, 1);
    if (dtype !== 'string') {
      needed += count * bytesPerValue(quantization?.dtype ?? dtype);
      continue;
    }
    // TF.js stores each string after its length, which is a little-endian integer of four bytes.
    for (; count > 0 && needed + 4 <= data.size; count--) {
      if (needed + 4 > window.start + window.view.byteLength) {
        const bytes = await data.slice(needed, needed + WINDOW_BYTES).arrayBuffer();
        window = { start: needed, view: new DataView(bytes) };
      }
      needed += 4 + window.view.getUint32(needed - window.start, true);
    }
    needed += 4 * count;
  }
  return needed;
}
