import type { Kernel } from './kernel.js';
import { batchNorm } from './kernels/batch-norm.js';
import { decode, pack, pad, reshape, slice, transpose, unpack } from './kernels/copy.js';
import { depthwise } from './kernels/depthwise.js';
import { binaryPacked, clipPacked, unaryPacked } from './kernels/elementwise.js';
import { im2Col } from './kernels/im2col.js';
import { matMul } from './kernels/matmul.js';

/** The programs of TF.js's that we have shaders for. Any other keeps TF.js's text. */
export const KERNELS: Kernel[] = [
  matMul,
  depthwise,
  im2Col,
  binaryPacked,
  unaryPacked,
  clipPacked,
  batchNorm,
  pack,
  unpack,
  decode,
  reshape,
  transpose,
  slice,
  pad,
];
