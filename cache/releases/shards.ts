import type { WeightData } from '../weights.js';

/** Enough of a file's start to tell a page by. */
const HEAD_BYTES = 256;

/** Gives the cached copy of a URL. */
export type CopyOf = (url: string) => Promise<Response>;

/** Reads through a file, and keeps only its size and its start. Firefox would hold a whole `Blob` in memory. */
export async function skim(file: Response): Promise<{ size: number; head: string }> {
  const reader = file.body!.getReader();
  let [size, head] = [0, ''];
  for (let chunk; (chunk = (await reader.read()).value); size += chunk.length) {
    if (size < HEAD_BYTES) head += new TextDecoder().decode(chunk.subarray(0, HEAD_BYTES));
  }
  return { size, head };
}

/** Shards of these sizes, end to end. A slice loads only the shards that it overlaps. */
export function joined(urls: string[], sizes: number[], copyOf: CopyOf): WeightData {
  async function read(from: number, to: number): Promise<ArrayBuffer> {
    const parts: Blob[] = [];
    for (let [index, start] = [0, 0]; index < urls.length && start < to; start += sizes[index++]) {
      if (start + sizes[index] <= from) continue;
      const shard = await (await copyOf(urls[index])).blob();
      parts.push(shard.slice(Math.max(0, from - start), to - start));
    }
    return new Blob(parts).arrayBuffer();
  }
  return {
    size: sizes.reduce((sum, size) => sum + size, 0),
    slice: (from, to) => ({ arrayBuffer: () => read(from, to) }),
  };
}
