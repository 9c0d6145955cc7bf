// Parses the values of `--shape` and `--input`.

import { decodeJson } from '../../cache/json.js';
import { messageOf } from '../../warmup/error.js';
import { nameOf, readBytes, toUrl } from './read.js';
import { UsageError } from './terminal.js';

export type RunShape = number[] | Record<string, number[]>;

/** One `--input`. */
export interface Sample {
  /** The name of the input. It may be left out for a model that has only one. */
  name?: string;
  values: unknown;
  isText: boolean;
  /** How error messages refer to this sample. */
  label: string;
  file?: URL;
}

function parseSizes(text: string): number[] {
  const list = text.replace(/^\[|\]$/g, '');
  const sizes = list ? list.split(/[,x]/) : [];
  if (sizes.every((size) => /^[1-9]\d*$/.test(size))) return sizes.map(Number);
  throw new UsageError(`--shape needs whole sizes above 0, as in 1,224,224,3, but got "${text}".`);
}

/** Reads a `--shape`. No sizes at all make a scalar. */
export function parseShape(text: string): RunShape {
  // Spaces around `,` and `=` are dropped, except after a scalar's `=`, as in "rate= ids=1,128",
  // where the space is all that separates two inputs.
  const tight = text
    .trim()
    .replace(/\s*,\s*/g, ',')
    .replace(/\s+=/g, '=')
    .replace(/=\s+(?![^\s;]*=)/g, '=');
  if (!tight.includes('=')) return parseSizes(tight);
  const pairs = tight
    .split(/[\s;]+/)
    .filter(Boolean)
    .map((pair) => {
      const [name, sizes, ...rest] = pair.split('=');
      if (name && sizes !== undefined && !rest.length) return [name, parseSizes(sizes)];
      throw new UsageError(`--shape needs NAME=SIZES for each input, but got "${pair}".`);
    });
  return Object.fromEntries(pairs);
}

/** Matches a value that is inline JSON, and so not the path or URL of a file. */
const LITERAL = /^\s*([["]|(true|false|-?\d+(\.\d+)?(e[+-]?\d+)?)\s*$)/i;

/** Parses an `--input`: an optional name and `=`, then JSON, or the path or URL of a JSON file. */
export async function readSample(text: string): Promise<Sample> {
  const [, name, value] = /^(?:(?!\w+:\/\/)([^=["]+)=)?(.*)$/s.exec(text)!;
  if (!value) throw new UsageError(`--input needs JSON or a file, but got "${text}".`);
  const file = LITERAL.test(value) ? undefined : toUrl(value);
  const label = file ? nameOf(file) : `--input ${text}`;
  const bytes = file ? await readBytes(file) : new TextEncoder().encode(value);
  try {
    const values = decodeJson(bytes);
    const kinds = new Set([values].flat(Infinity).map((item) => typeof item));
    if (kinds.size !== 1 || kinds.has('object')) {
      throw new Error('it must hold only numbers, only booleans or only strings, in nested arrays');
    }
    return { name, values, isText: kinds.has('string'), label, file };
  } catch (cause) {
    const Fault = file ? Error : UsageError;
    throw new Fault(`${label} is not a sample: ${messageOf(cause)}.`, { cause });
  }
}
