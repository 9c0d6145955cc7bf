/** Answers a `Range` header from a whole file. For several ranges at once HTTP lets us give the whole. */
export async function rangeOf(file: Response, range: string): Promise<Response> {
  const [, from, to] = /^bytes=(\d*)-(\d*)$/.exec(range.trim()) ?? [];
  if (!from && !to) return file;
  const blob = await file.blob();
  const { size } = blob;
  const first = from ? +from : Math.max(0, size - +to);
  const last = from && to ? Math.min(+to, size - 1) : size - 1;
  if (first > last) {
    return new Response(null, { status: 416, headers: { 'content-range': `bytes */${size}` } });
  }
  const headers = new Headers(file.headers);
  headers.delete('content-encoding');
  headers.set('content-range', `bytes ${first}-${last}/${size}`);
  headers.set('content-length', `${last - first + 1}`);
  return new Response(blob.slice(first, last + 1), { status: 206, headers });
}
