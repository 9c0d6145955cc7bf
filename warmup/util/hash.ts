/**
 * Gives a short name for a text, from two 32-bit multiplicative hashes. The first multiplier is the
 * FNV prime, and the second is a large odd number that mixes the bits. The hash is not
 * cryptographic.
 */
export function hash(text: string): string {
  let [a, b] = [1, 2];
  for (let index = 0; index < text.length; index++) {
    a = Math.imul(a ^ text.charCodeAt(index), 0x01000193);
    b = Math.imul(b ^ (b >>> 15) ^ a, 0x2c1b3c6d);
  }
  return `${(a >>> 0).toString(36)}-${(b >>> 0).toString(36)}`;
}
