import { NORMALISE } from './kernels/batch-norm.js';
import { concatText } from './kernels/concat.js';
import { copyText } from './kernels/copy.js';
import { depthwiseText } from './kernels/depthwise.js';
import { COMPUTE_COMMON } from './kernels/elementwise.js';
import { im2ColText } from './kernels/im2col.js';
import { matMulText } from './kernels/matmul.js';
import { resizeText } from './kernels/resize.js';
import { windowText } from './kernels/window.js';
import { pointwiseText } from './pointwise.js';
import type { Text } from './text.js';

/**
 * The general programs that most models use, commonest first, which can be built before any model is known.
 * Every output is packed. The inputs are packed too, unless `readsPacked` is false.
 */
export const commonDraws = (): [text: Text, readsPacked?: boolean][] => [
  [copyText()],
  [matMulText('', true)],
  [pointwiseText('elementwise', true, 2, COMPUTE_COMMON)],
  [im2ColText()],
  [depthwiseText('', true)],
  [copyText(), false],
  [windowText()],
  [concatText(4)],
  [resizeText()],
  [pointwiseText('batchNorm', true, 5, NORMALISE)],
];
