// Captures the draws that TF.js makes with its own shaders as data, so that they can be queued like ours.
import type { DrawState, TextureFormat } from '../../manifest.js';
import { hook, type Undo } from '../../util/hook.js';
import { Lru } from '../../util/lru.js';
import type { Variant } from '../../build/wish.js';
import type { Uniform } from '../../glsl/source.js';
import type { Draw } from '../../webgl/draw.js';
import { texelShape } from '../../util/texels.js';
import { textureState } from '../../webgl/stand-ins.js';
import { withFlags, type Env } from '../engine.js';
import {
  callOf,
  USAGE_UPLOAD,
  type Binary,
  type Call,
  type ShapeInfo,
  type WebglBackend,
} from './backend.js';
import { compileRecorder, drawRecorder } from './stand-in-gpgpu.js';

/**
 * Bounds the cache of plans. It is larger than the cache of programs, because with TF.js's shape uniforms many
 * plans share one program.
 */
const MAX_PLANS = 8192;

/** How to draw one op, with TF.js's text, at one exact set of shapes and layouts. */
interface StockPlan extends Variant {
  uniforms: Uniform[];
  binary: Binary;
  shapes: number[][];
}

export interface DrawSink {
  /** For TF.js's compile-only mode. */
  prepare(variant: Variant): void;
  draw(draw: Draw, inputShapes: number[][]): void;
}

/**
 * Hands `onBinary` a key that no other shapes share. TF.js's own key is exact except with shape
 * uniforms on, where it also matches shaders whose text differs, and then answers are wrong.
 * `runWebGLProgram` calls `getAndSaveBinary` once, after its inputs have their textures.
 */
export function keyExactly(
  backend: WebglBackend,
  onBinary: (
    key: string,
    getBinary: () => Binary,
    call: Call,
    stock: (key: string) => Binary,
  ) => Binary,
): Undo[] {
  const { gpgpu } = backend;
  let current: Call | undefined;
  return [
    hook(backend, 'runWebGLProgram', (original, ...args) => {
      const outer = current;
      current = callOf(...args);
      try {
        return original(...args);
      } finally {
        current = outer;
        backend.gpgpu = gpgpu;
      }
    }),
    hook(backend, 'getAndSaveBinary', (original, key, getBinary) => {
      if (!current) return original(key, getBinary);
      if (current.program.enableShapeUniforms) {
        key += `${current.program.outputShape}|${current.customTexShape}`;
        for (const { dataId, shape } of current.inputs) {
          const data = backend.texData.get(dataId);
          key += `|${shape}|${data.shape}|${data.texShape}|${data.isPacked}`;
        }
      }
      return onBinary(key, getBinary, current, (exact) => original(exact, getBinary));
    }),
  ];
}

/**
 * Turns each `runWebGLProgram` into a `Draw`. That method reads `this.gpgpu` anew for compiling and
 * for running, so a recorder can take its place for just those two steps.
 */
export function captureDraws(backend: WebglBackend, env: Env, sink: DrawSink): Undo[] {
  const { gpgpu } = backend;
  const plans = new Lru<StockPlan>(MAX_PLANS);
  let plan: StockPlan;
  const recorder = drawRecorder((draw) => {
    backend.gpgpu = gpgpu;
    const { source, state, uniforms, shapes } = plan;
    sink.draw({ ...draw, source, state, uniforms: [...uniforms, ...draw.uniforms] }, shapes);
  });
  // Under `tf.time` a timer query starts between the two steps. It goes to the real context.
  const standIn = { ...recorder, beginQuery: () => gpgpu.beginQuery() };

  return keyExactly(backend, (key, getBinary, call) => {
    const compile = (): StockPlan => {
      backend.gpgpu = compileRecorder();
      try {
        // In compile-only mode TF.js would skip looking up the uniforms' locations, which later draws need.
        const binary = isCompileOnly
          ? withFlags(env, { ENGINE_COMPILE_ONLY: false }, getBinary)
          : getBinary();
        return makePlan(backend, env, call, binary);
      } finally {
        backend.gpgpu = gpgpu;
      }
    };
    const isCompileOnly = env.flags.ENGINE_COMPILE_ONLY;
    plan = plans.get(key) ?? plans.set(key, compile());
    if (isCompileOnly) sink.prepare(plan);
    else backend.gpgpu = standIn;
    return plan.binary;
  });
}

function makePlan(
  backend: WebglBackend,
  env: Env,
  { program, inputs }: Call,
  binary: Binary,
): StockPlan {
  const { source, inShapeInfos, outShapeInfo } = binary;
  const bits = env.get('WEBGL_RENDER_FLOAT32_ENABLED') ? 32 : 16;
  const formatOf = ({ isPacked }: ShapeInfo, usage?: number | null): TextureFormat =>
    usage === USAGE_UPLOAD ? 'RGBA32F' : usage ? 'RGBA8' : `${isPacked ? 'RGBA' : 'R'}${bits}F`;

  const state: DrawState = { output: formatOf(outShapeInfo, program.outTexUsage), inputs: [] };
  const uniforms: Uniform[] = [];
  inShapeInfos.forEach((info, index) => {
    // A small input on the CPU is passed as a uniform.
    if (!info.texShape) return;
    const name = program.variableNames[index];
    const { usage } = backend.texData.get(inputs[index].dataId);
    const [height, width] = texelShape(info.texShape, info.isPacked || usage === USAGE_UPLOAD);
    state.inputs.push(textureState(name, formatOf(info, usage), width, height));
    // TF.js sets an offset only for a slice, and a shared program would keep it for its next user.
    if (!info.isPacked) uniforms.push([`offset${name}`, 'uniform1i', 0]);
  });
  const shapes = inShapeInfos.map(({ logicalShape }) => [...logicalShape]);
  return { binary, shapes, source, state: JSON.stringify(state), uniforms };
}
