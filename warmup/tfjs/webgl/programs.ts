import type { DrawState, TextureFormat } from '../../../cache/manifest.js';
import { hook, type Undo } from '../../util/hook.js';
import { Lru } from '../../util/lru.js';
import type { Draw, Uniform, Variant } from '../../webgl/draw.js';
import { genericShader } from '../../glsl/generic.js';
import { sizeOf } from '../../util/shapes.js';
import { isPowerOfTwo } from '../../webgl/layout.js';
import type { Operand } from '../../glsl/samplers.js';
import type { Env } from '../engine.js';
import {
  USAGE_UPLOAD,
  type Binary,
  type GpgpuProgram,
  type ShapeInfo,
  type TensorInfo,
  type WebglBackend,
} from './backend.js';
import { compileRecorder, drawRecorder } from './recorder.js';

const MAX_PLANS = 2048;

interface Call {
  program: GpgpuProgram;
  inputs: TensorInfo[];
}

/** How to draw one op at one exact set of shapes and layouts. */
interface Plan extends Variant {
  uniforms: Uniform[];
  binary: Binary;
  shapes: number[][];
}

interface Sink {
  readonly genericShaders: boolean;
  has(source: string): boolean;
  /** For TF.js's compile-only mode. */
  link(variant: Variant): void;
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
    hook(backend, 'runWebGLProgram', (original, program, inputs, ...rest) => {
      const outer = current;
      current = { program, inputs };
      try {
        return original(program, inputs, ...rest);
      } finally {
        current = outer;
        backend.gpgpu = gpgpu;
      }
    }),
    hook(backend, 'getAndSaveBinary', (original, key, getBinary) => {
      if (!current) return original(key, getBinary);
      if (current.program.enableShapeUniforms) {
        key += current.program.outputShape;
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
export function captureDraws(backend: WebglBackend, env: Env, sink: Sink): Undo[] {
  const { gpgpu } = backend;
  const plans = new Lru<Plan>(MAX_PLANS);
  let plan: Plan;
  const recorder = drawRecorder((draw) => {
    backend.gpgpu = gpgpu;
    const { source, fallback, state, uniforms, shapes } = plan;
    sink.draw(
      { ...draw, source, fallback, state, uniforms: [...uniforms, ...draw.uniforms] },
      shapes,
    );
  });
  // Under `tf.time` a timer query starts between the two steps. It goes to the real context.
  const standIn = { ...recorder, beginQuery: () => gpgpu.beginQuery() };

  return keyExactly(backend, (key, getBinary, call) => {
    const compileOnly = env.flags.ENGINE_COMPILE_ONLY;
    const compile = (): Plan => {
      backend.gpgpu = compileRecorder();
      // In compile-only mode TF.js would leave the locations out.
      if (compileOnly) env.flags.ENGINE_COMPILE_ONLY = false;
      try {
        return makePlan(backend, env, sink, call, getBinary());
      } finally {
        backend.gpgpu = gpgpu;
        if (compileOnly) env.flags.ENGINE_COMPILE_ONLY = true;
      }
    };
    plan = plans.get(key) ?? plans.set(key, compile());
    if (compileOnly) sink.link(plan);
    else backend.gpgpu = standIn;
    return plan.binary;
  });
}

function makePlan(backend: WebglBackend, env: Env, sink: Sink, call: Call, binary: Binary): Plan {
  const { variableNames, userCode, outTexUsage } = call.program;
  const { source, inShapeInfos, outShapeInfo } = binary;
  const usages = call.inputs.map(({ dataId }) => backend.texData.get(dataId).usage);
  const inputs = inShapeInfos.map((info, i) => operand(variableNames[i], info, usages[i]));
  const output = operand('', outShapeInfo);

  const bits = env.get('WEBGL_RENDER_FLOAT32_ENABLED') ? 32 : 16;
  const formatOf = ({ packed }: Operand, usage?: number | null): TextureFormat =>
    usage === USAGE_UPLOAD ? 'RGBA32F' : usage ? 'RGBA8' : `${packed ? 'RGBA' : 'R'}${bits}F`;
  const state: DrawState = { output: formatOf(output, outTexUsage), inputs: [] };
  // TF.js sets an offset only for a slice, and a shared program would keep it for its next user.
  const uniforms: Uniform[] = [];
  inputs.forEach((input, i) => {
    if (!input.width) return;
    const standIn = (n: number): number => (sizeOf(input.shape) < 2 ? 1 : isPowerOfTwo(n) ? 4 : 3);
    const [width, height] = [input.width, input.height].map(standIn);
    state.inputs.push({ name: input.name, format: formatOf(input, usages[i]), width, height });
    if (!input.packed) uniforms.push([`offset${input.name}`, 'uniform1i', 0]);
  });

  const wanted = sink.genericShaders && !sink.has(source);
  const generic = wanted ? genericShader(source, userCode, inputs, output) : undefined;
  return {
    binary,
    shapes: inputs.map(({ shape }) => [...shape]),
    source: generic?.source ?? source,
    fallback: generic && source,
    state: JSON.stringify(state),
    uniforms: generic ? [...uniforms, generic.uniform] : uniforms,
  };
}

function operand(name: string, info: ShapeInfo, usage?: number | null): Operand {
  const halved = info.isPacked || usage === USAGE_UPLOAD;
  const [height, width] = info.texShape?.map((n) => (halved ? Math.ceil(n / 2) : n)) ?? [0, 0];
  return { name, shape: info.logicalShape, packed: !!info.isPacked, width, height };
}
