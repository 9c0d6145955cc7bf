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
 * Draws an op with TF.js's shader after the driver has refused ours. This runs at the op's turn in the queue,
 * when the op's tensors may have been disposed, so their textures are wrapped in temporary tensors. The commands
 * submitted here take the op's place in the queue.
 */
export function drawWithStock(
  backend: WebglBackend,
  work: Submitter,
  { program, dtype, custom, customTexShape }: Call,
  inputs: TexturedOperand[],
  output: TexturedOperand,
): void {
  const { gpgpu, textureManager, texData, numBytesInGPU } = backend;
  // A separate texture manager is needed, since queued commands may still use textures that TF.js counts as
  // free.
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
