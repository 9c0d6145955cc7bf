// Decodes JSON from a file that may be huge or malformed, with limits on the work that this takes.

import { LIMITS } from './limits.js';

/**
 * Counts the `[{,:` outside of strings, which is about how many values a parser would make. Throws
 * as soon as the text has more than `most` or nests too deep: `JSON.parse` would spend seconds and
 * most of a gigabyte on a few megabytes of such text.
 */
export function countMarks(text: string, most = Infinity): number {
  let marks = 0;
  let depth = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (character === '\\') index++;
    else if (inString) continue;
    else if (character === ']' || character === '}') depth--;
    else if (character === ',' || character === ':') marks++;
    else if (character === '[' || character === '{') {
      marks++;
      depth++;
    }
    if (depth > LIMITS.depth) throw new Error(`it is past the limit of ${LIMITS.depth} levels`);
    if (marks > most) throw new Error(`it is past the limit of ${most} values`);
  }
  return marks;
}

/** Reads JSON as editors and shells save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeJson(bytes: Uint8Array, mostMarks?: number): unknown {
  const encoding = bytes[0] === 0xff ? 'utf-16le' : bytes[0] === 0xfe ? 'utf-16be' : 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  countMarks(text, mostMarks);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`it is not JSON, or is cut short (${(cause as Error).message})`, { cause });
  }
}
