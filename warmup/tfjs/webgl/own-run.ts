import type { TextureFormat } from '../../manifest.js';
import type { Recognised } from '../../glsl/recognise.js';
import { sizeOf } from '../../util/shapes.js';
import type { Allocations } from '../../webgl/allocations.js';
import { isReshapeFree } from '../../util/texels.js';
import type { AllocatedOperand } from '../../webgl/plan.js';
import { isRegistered, peekFlag, type Env } from '../engine.js';
import {
  textureOf,
  USAGE_PIXELS,
  type Call,
  type TensorInfo,
  type TextureData,
  type WebglBackend,
} from './backend.js';
import { disposeTemporary } from './before-3-8.js';

/** TF.js's `PackingScheme.DENSE`: four values of the row order in each texel, for reading back. */
const DENSE = 0;
/**
 * An input of up to this many values is uploaded packed. Packing can waste half of a texture or more, which at
 * this size is only tens of kilobytes.
 */
const SMALL = 4096;

export interface TexturedOperand extends AllocatedOperand {
  texture: WebGLTexture;
  dtype: string;
  /** The texture and its shape, as TF.js holds them. */
  stored: TextureData['texture'];
  texShape: number[];
}

export function formatOf(env: Env, packed: boolean): TextureFormat {
  if (peekFlag(env, 'WEBGL_RENDER_FLOAT32_ENABLED')) return packed ? 'RGBA32F' : 'R32F';
  return packed ? 'RGBA16F' : 'R16F';
}

/** Does what TF.js's `runWebGLProgram` does around its draw, for a program that we draw ourselves. */
export class OwnRun {
  readonly #backend: WebglBackend;
  readonly #env: Env;
  readonly #allocations: Allocations;

  constructor(backend: WebglBackend, env: Env, allocations: Allocations) {
    this.#backend = backend;
    this.#env = env;
    this.#allocations = allocations;
  }

  /** Whether TF.js would pass an input as a uniform, and leave it on the CPU. */
  isInline({ program }: Call, { dataId, shape }: TensorInfo): boolean {
    if (program.packedInputs || this.#backend.texData.get(dataId).texture) return false;
    return sizeOf(shape) <= +this.#env.get('WEBGL_SIZE_UPLOAD_UNIFORM');
  }

  run(
    call: Call,
    { kernel }: Recognised,
    draw: (inputs: TexturedOperand[], output: TexturedOperand) => void,
  ): TensorInfo {
    const backend = this.#backend;
    const temporaries: TensorInfo[] = [];
    try {
      const inputs = call.inputs.map((input) =>
        this.#operandOf(this.#prepare(call, input, kernel.reads, temporaries)),
      );
      const lazilyUnpacks = !!this.#env.get('WEBGL_LAZILY_UNPACK');
      const keepsPacking = !!kernel.keepsPacking && inputs[0].packed && lazilyUnpacks;
      const output = this.#makeOutput(call, !!call.program.packedOutput || keepsPacking);
      const operand = this.#operandOf(output);
      temporaries.push(output);
      this.#timed(call, () => draw(inputs, operand));
      const unpacks = operand.packed && !lazilyUnpacks && !call.keepsPacked;
      return unpacks ? backend.unpackTensor(output) : temporaries.pop()!;
    } finally {
      for (const temporary of temporaries) disposeTemporary(backend, temporary);
    }
  }

  /**
   * Uploads an input as TF.js would. Returns the input, or a temporary copy in a layout that the kernel can
   * read.
   */
  #prepare(
    call: Call,
    input: TensorInfo,
    reads: 'texels' | 'values',
    temporaries: TensorInfo[],
  ): TensorInfo {
    const backend = this.#backend;
    const { shape, dtype } = input;
    const stored = backend.texData.get(input.dataId);
    // Nearly every input of a running model is on the GPU, packed, and of the shape that its op wants.
    if (stored.texture && stored.isPacked && (call.program.packedInputs || reads === 'values')) {
      if (isReshapeFree(stored.shape, shape)) return input;
    }
    const keep = (temporary: TensorInfo): TensorInfo => (temporaries.push(temporary), temporary);
    let wantsPacked = !!call.program.packedInputs;
    if (this.isInline(call, input)) {
      const { values } = backend.texData.get(input.dataId);
      input = keep(backend.makeTensorInfo(shape, dtype));
      backend.texData.get(input.dataId).values = values;
      wantsPacked = true;
    }
    // Most inputs are packed, so packing a small input too spares the driver a variant with a new mix of
    // formats.
    wantsPacked ||= reads === 'values' && sizeOf(shape) <= SMALL && !!this.#env.get('WEBGL_PACK');
    const data = backend.texData.get(input.dataId);
    if (!data.texture && wantsPacked) Object.assign(data, { isPacked: true, shape });
    backend.uploadToGPU(input.dataId);

    if (reads === 'texels' && !!data.isPacked !== wantsPacked) {
      return keep(wantsPacked ? backend.packTensor(input) : backend.unpackTensor(input));
    }
    if (!data.isPacked || isReshapeFree(data.shape, shape)) return input;
    return keep(backend.packedReshape({ ...input, shape: data.shape }, shape));
  }

  #makeOutput({ program, dtype, customTexShape }: Call, packed: boolean): TensorInfo {
    const output = this.#backend.makeTensorInfo(program.outputShape, dtype);
    const data = this.#backend.texData.get(output.dataId);
    if (packed) data.isPacked = true;
    if (program.outPackingScheme === DENSE) {
      // These are the sides that TF.js assumes when it reads a dense texture back.
      const texels = Math.ceil(sizeOf(output.shape) / 4);
      const side = Math.ceil(Math.sqrt(texels));
      data.texShape = (customTexShape ?? [side, Math.ceil(texels / side)]).map((n) => 2 * n);
    }
    try {
      this.#backend.uploadToGPU(output.dataId);
    } catch (error) {
      disposeTemporary(this.#backend, output);
      throw error;
    }
    return output;
  }

  #operandOf({ dataId, shape, dtype }: TensorInfo): TexturedOperand {
    const data = this.#backend.texData.get(dataId);
    const packed = !!data.isPacked;
    const texture = textureOf(data)!;
    const texShape = data.texShape!;
    const height = packed ? (texShape[0] + 1) >> 1 : texShape[0];
    const width = packed ? (texShape[1] + 1) >> 1 : texShape[1];
    const allocated = this.#allocations.of(texture)?.allocated ?? [width, height];
    return {
      shape,
      packed,
      width,
      height,
      allocated,
      offset: data.slice?.flatOffset ?? 0,
      format: data.usage === USAGE_PIXELS ? 'RGBA8' : formatOf(this.#env, packed),
      texture,
      dtype,
      stored: data.texture,
      texShape,
    };
  }

  /** Keeps `tf.time`, `tf.profile` and `WEBGL_FLUSH_THRESHOLD` working. */
  #timed({ program }: Call, draw: () => void): void {
    const backend = this.#backend;
    const started = backend.activeTimers && backend.startTimer();
    draw();
    backend.activeTimers?.push({
      name: program.constructor.name,
      query: backend.getQueryTime(backend.endTimer(started)),
    });
    const flag = 'WEBGL_FLUSH_THRESHOLD';
    const threshold = isRegistered(this.#env, flag) ? +this.#env.get(flag) : 0;
    if (threshold <= 0 || performance.now() - backend.lastGlFlushTime <= threshold) return;
    backend.gpgpu.gl.flush();
    backend.lastGlFlushTime = performance.now();
  }
}
