// Extracts and identifies snippets. A snippet is TF.js's GLSL for one element-wise op: the body of a function of
// `x`, or of `a` and `b`.
import { fingerprint } from './fingerprint.js';

/** The packed snippets for which our shared programs have an equivalent. */
const BY_FINGERPRINT = {
  'gu41ja-9': 'linear',
  'h9e4es-1': 'add',
  '1pc5sa6-': 'subtract',
  '1jv7krn-': 'multiply',
  'vgsyt-gd': 'relu',
  '1kwzm9h-': 'relu6',
  '1p2kbnh-': 'leaky',
  'jhg7qq-c': 'divide',
  '1oxsyzk-': 'squaredDifference',
  'pix91x-h': 'maximum',
  'cbqckp-1': 'maximum',
  'tdeii3-1': 'minimum',
  'el2ia3-8': 'minimum',
  'b0uaxg-a': 'negate',
  '1pzrs6n-': 'negate',
  '1ckaimt-': 'abs',
  '7qt68t-1': 'sqrt',
  'fmg6m-lw': 'exp',
  '1007xdv-': 'exp',
  'p25q8l-1': 'sigmoid',
  '12m3jnu-': 'sigmoid',
} as const;

export type OpName = (typeof BY_FINGERPRINT)[keyof typeof BY_FINGERPRINT];

export const opNameOf = (snippet: string): OpName | undefined =>
  (BY_FINGERPRINT as Record<string, OpName>)[fingerprint(snippet)];

/** Matches the names that exist in TF.js's shaders and not in ours, and any preprocessor directive. */
const NEEDS_CONTEXT =
  /\b(get[A-Z]|resultUV|gl_|random|texture|sample|halfCR|outShape|outTexShape|[AB]\b|[a-z]+vec[56])|#/;

/**
 * Returns the snippet that `pattern` captures, unless the snippet needs something that only TF.js's shaders
 * define.
 */
export function snippetIn(code: string, pattern: RegExp): string | undefined {
  const snippet = pattern.exec(code)?.[1].trim();
  return snippet && !NEEDS_CONTEXT.test(snippet.replace(/\/\/.*/g, '')) ? snippet : undefined;
}

/** Wraps a snippet in a function. The closing brace gets its own line, since the snippet may end in a comment. */
export const asFunction = (signature: string, snippet: string): string =>
  `${signature}{\n${snippet}\n}`;
