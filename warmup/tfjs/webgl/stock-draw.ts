import type { Submitter } from '../../webgl/submitter.js';
import {
  textureOf,
  USAGE_PIXELS,
  type Call,
  type TensorInfo,
  type WebglBackend,
} from './backend.js';
import type { TexturedOperand } from './own-run.js';

/**
 * Has TF.js draw an op whose shader of ours the driver refused. This runs in the op's turn in the
 * queue, when its tensors may be long disposed, so it wraps their textures in tensors of its own.
 * The work that it submits takes the op's place there.
 */
export function drawWithStock(
  backend: WebglBackend,
  work: Submitter,
  { program, dtype, custom, customTexShape }: Call,
  inputs: TexturedOperand[],
  output: TexturedOperand,
): void {
  const { gpgpu, textureManager, texData, numBytesInGPU } = backend;
  // A texture that TF.js counts as free may still be waiting for its turn in the queue.
  const scratch = new (
    textureManager.constructor as new (of: typeof gpgpu) => typeof textureManager
  )(gpgpu);
  const made = inputs.map((input) => wrap(backend, input));
  backend.textureManager = scratch;
  try {
    let result = backend.runWebGLProgram(program, [...made], dtype, custom, true, customTexShape);
    made.push(result);
    if (output.packed && !texData.get(result.dataId).isPacked) {
      made.push((result = backend.packTensor(result)));
    }
    const drawn = textureOf(texData.get(result.dataId))!;
    work.submit(() => work.copy(drawn, output.texture, output.width, output.height));
  } finally {
    for (const { dataId } of made) texData.delete(dataId);
    scratch.dispose();
    Object.assign(backend, { textureManager, numBytesInGPU });
  }
}

function wrap(backend: WebglBackend, operand: TexturedOperand): TensorInfo {
  const { shape, dtype, packed, offset, format, stored, texShape } = operand;
  const info = backend.makeTensorInfo(shape, dtype);
  Object.assign(backend.texData.get(info.dataId), {
    texture: stored,
    texShape,
    isPacked: packed,
    usage: format === 'RGBA8' ? USAGE_PIXELS : null,
    slice: offset ? { flatOffset: offset } : null,
  });
  return info;
}
