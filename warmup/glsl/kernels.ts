import type { Kernel } from './kernel.js';
import { argMinMax, argMinMaxPacked } from './kernels/arg-min-max.js';
import { batchNorm } from './kernels/batch-norm.js';
import { concat } from './kernels/concat.js';
import { convTranspose } from './kernels/conv-transpose.js';
import { decode, pack, pad, reshape, slice, transpose, unpack } from './kernels/copy.js';
import { cumulative } from './kernels/cumulative.js';
import { depthwise } from './kernels/depthwise.js';
import { depthwiseUnpacked } from './kernels/depthwise-unpacked.js';
import { addN, binaryPacked, clipPacked, unaryPacked } from './kernels/elementwise.js';
import { fill } from './kernels/fill.js';
import { fromPixels } from './kernels/from-pixels.js';
import { gather, gatherND } from './kernels/gather.js';
import { im2Col } from './kernels/im2col.js';
import { matMul } from './kernels/matmul.js';
import { mirrorPad } from './kernels/mirror-pad.js';
import { oneHot } from './kernels/one-hot.js';
import { depthToSpace, flipLeftRight, reverse, stridedSlice, tile } from './kernels/rearrange.js';
import { cropAndResize, resizeBilinear, resizeNearest } from './kernels/resize.js';
import { scatter, scatterPacked } from './kernels/scatter.js';
import { merge, swap } from './kernels/top-k.js';
import { transform } from './kernels/transform.js';
import { binary, clip, select, unary } from './kernels/unpacked.js';
import { mean, pool, reduce } from './kernels/window.js';

/** The programs of TF.js's that we have shaders for. Any other keeps TF.js's text. */
export const KERNELS: Kernel[] = [
  matMul,
  depthwise,
  depthwiseUnpacked,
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
  concat,
  gather,
  gatherND,
  unary,
  binary,
  clip,
  select,
  stridedSlice,
  reverse,
  flipLeftRight,
  tile,
  fill,
  mirrorPad,
  oneHot,
  pool,
  reduce,
  mean,
  argMinMax,
  argMinMaxPacked,
  fromPixels,
  resizeBilinear,
  resizeNearest,
  cropAndResize,
  transform,
  convTranspose,
  depthToSpace,
  addN,
  cumulative,
  scatter,
  scatterPacked,
  swap,
  merge,
];
