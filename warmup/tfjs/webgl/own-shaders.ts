import type { ProgramEntry } from '../../manifest.js';
import { commonDraws } from '../../glsl/common.js';
import type { Kernel, ProgramInfo, Shader } from '../../glsl/kernel.js';
import { withPrelude } from '../../glsl/prelude.js';
import { recognise, type ProgramClass, type Recognised } from '../../glsl/recognise.js';
import { ShaderSource } from '../../glsl/source.js';
import type { Text } from '../../glsl/text.js';
import type { Policy } from '../../policy.js';
import { hook, type Undo } from '../../util/hook.js';
import { Lru } from '../../util/lru.js';
import { areSameItems } from '../../util/values.js';
import type { Gpu } from '../../webgl/gpu.js';
import { Plan, type PlannedOp } from '../../webgl/plan.js';
import { textureState } from '../../webgl/stand-ins.js';
import { peekFlag, withFlags, type Env } from '../engine.js';
import { callOf, type Call, type WebglBackend } from './backend.js';
import { customOf, withNewArguments } from './before-3-8.js';
import { drawWithStock } from './stock-draw.js';
import { formatOf, OwnRun, type TexturedOperand } from './own-run.js';
import type { DrawSink } from './programs.js';

/**
 * Bounds each cache of ops, with room to spare. An evicted op is only recognised and planned again, which is
 * quick.
 */
const MAX_OPS = 4096;
/** Bounds the cache of shader texts, at the same size as the cache of programs. */
const MAX_SOURCES = 2048;

type Parts = Pick<Gpu, 'allocations' | 'resources' | 'specialiser' | 'work'>;

/** Whether one of our kernels or TF.js draws an op. The choice is kept, unless the driver refuses our shader. */
interface Choice {
  id: number;
  recognised?: Recognised;
  /**
   * The op's last draw. An op usually draws alike in every frame, and comparing numbers is quicker than building
   * keys.
   */
  last?: { setting: unknown[]; plan: Plan; planned: PlannedOp };
}

/** Draws the programs that we recognise with our own shaders, and leaves the rest to TF.js. */
export class OwnShaders {
  readonly #backend: WebglBackend;
  readonly #env: Env;
  readonly #gpu: Parts;
  readonly #policy: Policy;
  readonly #sink: DrawSink;
  readonly #run: OwnRun;
  readonly #choices = new Lru<Choice>(MAX_OPS);
  readonly #plans = new Lru<Plan>(MAX_OPS);
  readonly #ops = new Lru<PlannedOp>(MAX_OPS);
  readonly #kernels = new WeakMap<ProgramClass, Kernel>();
  readonly #sources = new Lru<ShaderSource>(MAX_SOURCES);
  /**
   * The ops that TF.js compiled before our hooks were installed. They keep TF.js's programs, which are already
   * built.
   */
  readonly #adopted: Set<string>;
  #choiceCount = 0;
  #isFallingBack = false;

  constructor(backend: WebglBackend, env: Env, gpu: Parts, policy: Policy, sink: DrawSink) {
    this.#policy = policy;
    this.#backend = backend;
    this.#env = env;
    this.#gpu = gpu;
    this.#sink = sink;
    this.#run = new OwnRun(backend, env, gpu.allocations);
    this.#adopted = new Set(
      Object.values(backend.binaryCache).map(({ program, inShapeInfos }) =>
        shapedCode(
          program,
          inShapeInfos.map((info) => info.logicalShape),
        ),
      ),
    );
  }

  hook(): Undo {
    return hook(this.#backend, 'runWebGLProgram', (original, ...args) => {
      const call = callOf(...args);
      const isOff = this.#isFallingBack || this.#policy.verdicts.hasFailed;
      const choice = isOff ? undefined : this.#choose(call);
      if (!choice?.recognised || !this.#canRead(call)) return original(...args);
      return this.#run.run(call, choice.recognised, (inputs, output) =>
        this.#draw(call, choice, inputs, output),
      );
    });
  }

  /** The commonest general programs, with the textures that they mostly draw with. */
  common(): ProgramEntry[] {
    if (!this.#policy.usesOwnShaders || !peekFlag(this.#env, 'WEBGL_PACK')) return [];
    return commonDraws().map(([body, packed = true]) => {
      const { text, samplers } = this.#sourceOf(body);
      const inputs = samplers.map((name) => textureState(name, formatOf(this.#env, packed), 3, 3));
      const draws = [{ output: formatOf(this.#env, true), inputs }];
      return { language: 'glsl', kernel: body.family, source: text, draws };
    });
  }

  #choose(call: Call): Choice {
    const { program, inputs } = call;
    const inputShapes = inputs.map(({ shape }) => shape);
    const key = shapedCode(program, inputShapes);
    const known = this.#choices.get(key);
    if (known) return known;
    const choice = this.#choices.set(key, { id: this.#choiceCount++ });
    if (!this.#policy.usesOwnShaders || this.#adopted.has(key)) return choice;

    const { userCode, variableNames, outputShape } = program;
    const info: ProgramInfo = structuredClone({
      userCode,
      variableNames,
      inputShapes,
      outputShape,
      custom: customOf(call),
    });
    choice.recognised = recognise(
      withNewArguments(program.constructor as ProgramClass, userCode),
      info,
      (work) => withFlags(this.#env, { WEBGL_USE_SHAPES_UNIFORMS: false }, work),
      this.#kernels,
    );
    return choice;
  }

  /**
   * Whether our shaders can take these inputs. A complex input is left to TF.js, which throws for it. With
   * half-float textures, so is an input that TF.js would pass as a uniform, because uploading it would round its
   * values.
   */
  #canRead(call: Call): boolean {
    const isExact = this.#env.get('WEBGL_RENDER_FLOAT32_ENABLED');
    return call.inputs.every(
      (input) => input.dtype !== 'complex64' && (isExact || !this.#run.isInline(call, input)),
    );
  }

  #draw(call: Call, choice: Choice, inputs: TexturedOperand[], output: TexturedOperand): void {
    const custom = customOf(call);
    const setting = settingOf([...inputs, output], custom);
    let { last } = choice;
    if (!last || !areSameItems(last.setting, setting) || this.#env.flags.ENGINE_COMPILE_ONLY) {
      const { kernel, args } = choice.recognised!;
      let made: Shader | undefined;
      const shader = (): Shader => (made ??= kernel.shader({ inputs, output, custom }, ...args));
      const key = `${choice.id}|${settingOf([...inputs, output], [])}`;
      const plan = this.#plans.obtain(key, () => {
        const source = this.#sourceOf(shader().source);
        return new Plan(source, shader(), inputs, output, this.#gpu.resources.enlarges);
      });
      if (this.#env.flags.ENGINE_COMPILE_ONLY) {
        return this.#sink.prepare({ source: plan.source, state: plan.state });
      }
      const planned = this.#ops.obtain(`${key}|${custom.map((it) => it.map(exactly))}`, () => {
        const { uniforms, op } = plan.forOp(shader());
        return { uniforms, op: Object.assign(this.#gpu.specialiser.intern(op), { isReal: true }) };
      });
      last = choice.last = { setting, plan, planned };
    }
    const { source, state, exactState, hasNewSides, units } = last.plan;
    const { uniforms, op } = last.planned;
    const draw = {
      source,
      state,
      exactState,
      hasNewSides,
      uniforms,
      op,
      output: output.texture,
      width: output.width,
      height: output.height,
      inputs: units.map((index) => inputs[index].texture),
      fallback: () => this.#fallBack(call, choice, inputs, output),
    };
    this.#sink.draw(
      draw,
      inputs.map(({ shape }) => shape),
    );
  }

  #fallBack(call: Call, choice: Choice, inputs: TexturedOperand[], output: TexturedOperand): void {
    choice.recognised = undefined;
    this.#isFallingBack = true;
    try {
      drawWithStock(this.#backend, this.#gpu.work, call, inputs, output);
    } finally {
      this.#isFallingBack = false;
    }
  }

  #sourceOf(body: Text): ShaderSource {
    return this.#sources.obtain(body.key, () => {
      // A TF.js that lacks the flag never trusts `isnan`.
      const distrustsIsNan = peekFlag(this.#env, 'WEBGL2_ISNAN_CUSTOM') !== false;
      return new ShaderSource(withPrelude(body, distrustsIsNan));
    });
  }
}

/** Keeps -0 distinct from 0 in a cache key, where both would otherwise be written as "0". */
const exactly = (value: number): number | string => (Object.is(value, -0) ? '-0' : value);

/**
 * Lists the values that can differ between draws of one `Choice`: the textures' layouts, and the custom
 * uniforms.
 */
function settingOf(operands: TexturedOperand[], custom: number[][]): unknown[] {
  const setting: unknown[] = [];
  for (const { format, width, height, allocated, offset } of operands) {
    setting.push(format, width, height, allocated[0], allocated[1], offset);
  }
  for (const values of custom) setting.push(...values);
  return setting;
}

/**
 * The key of an op: its shapes and its code. This runs for every op, and `+=` is several times quicker than
 * `join`.
 */
function shapedCode({ outputShape, userCode }: Call['program'], inputShapes: number[][]): string {
  let key = '';
  for (const shape of [outputShape, ...inputShapes]) {
    for (const size of shape) key += `${size},`;
    key += '|';
  }
  return key + userCode;
}
