type Bytes = ReadableStream<Uint8Array>;

/** Whether two streams hold the same bytes. It keeps one chunk of each, and stops both at the first difference. */
export async function haveSameBytes(first: Bytes, second: Bytes): Promise<boolean> {
  const readers = [first.getReader(), second.getReader()];
  const chunks: (Uint8Array | undefined)[] = [new Uint8Array(), new Uint8Array()];
  try {
    for (;;) {
      for (const side of [0, 1]) {
        while (chunks[side]?.length === 0) chunks[side] = (await readers[side].read()).value;
      }
      const [a, b] = chunks;
      if (!a || !b) return !a && !b;
      const length = Math.min(a.length, b.length);
      for (let index = 0; index < length; index++) if (a[index] !== b[index]) return false;
      [chunks[0], chunks[1]] = [a.subarray(length), b.subarray(length)];
    }
  } finally {
    for (const reader of readers) reader.cancel().catch(() => {});
  }
}
