/** A short name for a text: 64 bits from two multiplicative hashes. A clash only mixes two hints. */
export function hash(text: string): string {
  let [a, b] = [1, 2];
  for (let index = 0; index < text.length; index++) {
    a = Math.imul(a ^ text.charCodeAt(index), 0x01000193);
    b = Math.imul(b ^ (b >>> 15) ^ a, 0x2c1b3c6d);
  }
  return `${(a >>> 0).toString(36)}-${(b >>> 0).toString(36)}`;
}
