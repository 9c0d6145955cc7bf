import type { DrawState, ProgramEntry, TextureFormat } from '../../../cache/manifest.js';
import { commonDraws } from '../../glsl/common.js';
import type { Kernel, ProgramInfo } from '../../glsl/kernel.js';
import { withPrelude } from '../../glsl/prelude.js';
import { recognise, type ProgramClass, type Recognised } from '../../glsl/recognise.js';
import { ShaderSource } from '../../glsl/source.js';
import { specialise } from '../../glsl/specialise.js';
import type { Text } from '../../glsl/text.js';
import type { Policy } from '../../policy.js';
import { hook, type Undo } from '../../util/hook.js';
import { Lru } from '../../util/lru.js';
import type { Uniform, Variant } from '../../webgl/draw.js';
import type { Gpu } from '../../webgl/gpu.js';
import { Usage } from '../../webgl/specialiser.js';
import { textureState } from '../../webgl/stand-ins.js';
import { peekFlag, withFlags, type Env } from '../engine.js';
import { callOf, type Call, type WebglBackend } from './backend.js';
import { customOf, withNewArguments } from './before-3-8.js';
import { drawWithStock } from './stock-draw.js';
import { OwnRun, type TexturedOperand } from './own-run.js';
import type { DrawSink } from './programs.js';

/** An op that has been dropped from here is only recognised again, which is quick. */
const MAX_OPS = 4096;
const MAX_PLANS = 4096;
const MAX_SOURCES = 2048;
/** What a draw and a texel cost besides the turns of a fragment's loop, in such turns. */
const DRAW_COST = 4000;
const TEXEL_COST = 8;

/** Who draws one op at one set of shapes: one of our kernels, or TF.js. It keeps its choice. */
interface Choice {
  id: number;
  recognised?: Recognised;
}

/** All of a draw but its textures. */
interface Plan extends Variant {
  hasNewSides: boolean;
  uniforms: Uniform[];
  /** For each texture unit, which input it gets. */
  units: number[];
  usage: Usage;
}

/** Draws the programs that we recognise with our own shaders, and leaves the rest to TF.js. */
export class OwnShaders {
  readonly #backend: WebglBackend;
  readonly #env: Env;
  readonly #gpu: Gpu;
  readonly #policy: Policy;
  readonly #sink: DrawSink;
  readonly #run: OwnRun;
  readonly #choices = new Lru<Choice>(MAX_OPS);
  readonly #plans = new Lru<Plan>(MAX_PLANS);
  readonly #kernels = new WeakMap<ProgramClass, Kernel>();
  readonly #sources = new Lru<ShaderSource>(MAX_SOURCES);
  /** The code of the programs that TF.js compiled before we came. Those stay warm. */
  readonly #adopted: Set<string>;
  #choiceCount = 0;
  #isFallingBack = false;

  constructor(backend: WebglBackend, env: Env, gpu: Gpu, policy: Policy, sink: DrawSink) {
    this.#policy = policy;
    this.#backend = backend;
    this.#env = env;
    this.#gpu = gpu;
    this.#sink = sink;
    this.#run = new OwnRun(backend, env, gpu);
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
      const inputs = samplers.map((name) => textureState(name, this.#formatOf({ packed }), 3, 3));
      const draws = [{ output: this.#formatOf({ packed: true }), inputs }];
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

  /** TF.js reports a complex input. And a uniform is exact where a half-float texture would round. */
  #canRead(call: Call): boolean {
    const isExact = this.#env.get('WEBGL_RENDER_FLOAT32_ENABLED');
    return call.inputs.every(
      (input) => input.dtype !== 'complex64' && (isExact || !this.#run.isInline(call, input)),
    );
  }

  #draw(call: Call, choice: Choice, inputs: TexturedOperand[], output: TexturedOperand): void {
    const custom = customOf(call);
    const key = `${choice.id}|${custom.flat().map(exactly)}|${inputs.map(layoutOf).join('|')}|${layoutOf(output)}`;
    const { source, state, exactState, hasNewSides, uniforms, units, usage } =
      this.#plans.get(key) ??
      this.#plans.set(key, this.#plan(custom, choice.recognised!, inputs, output));
    if (this.#env.flags.ENGINE_COMPILE_ONLY) return this.#sink.prepare({ source, state });
    const draw = {
      source,
      state,
      exactState,
      hasNewSides,
      uniforms,
      usage,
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

  #plan(
    custom: number[][],
    { kernel, args }: Recognised,
    inputs: TexturedOperand[],
    output: TexturedOperand,
  ): Plan {
    const shader = kernel.shader({ inputs, output, custom }, ...args);
    const source = this.#sourceOf(shader.source);

    // A sampler with no input still needs a texture, and one like the others needs no new variant.
    const units = source.samplers.map((name) =>
      Math.max(0, inputs.indexOf(shader.samplers[name] as TexturedOperand)),
    );
    const stateWith = (sidesOf: (input: TexturedOperand) => [number, number]): DrawState => ({
      output: this.#formatOf(output),
      inputs: units.map((index, unit) =>
        textureState(
          source.samplers[unit],
          this.#formatOf(inputs[index]),
          ...sidesOf(inputs[index]),
        ),
      ),
    });
    const exact = stateWith((input) => input.allocated);
    const exactState = JSON.stringify(exact);
    const hasNewSides = !source.states.has(exactState);
    source.states.add(exactState);
    // A driver that has no favourite sides builds the same code for all.
    const state = this.#gpu.enlarges ? exactState : JSON.stringify(stateWith(() => [3, 3]));
    const uniforms = source.uniforms(shader, output);
    const cost = DRAW_COST + output.width * output.height * (TEXEL_COST + source.turns(uniforms));
    const sides = units.map((index) => inputs[index].allocated);
    const usage = usageOf(cost, exact, source.text, uniforms, sides);
    return { source: source.text, state, exactState, hasNewSides, uniforms, units, usage };
  }

  #fallBack(call: Call, choice: Choice, inputs: TexturedOperand[], output: TexturedOperand): void {
    choice.recognised = undefined;
    this.#isFallingBack = true;
    try {
      drawWithStock(this.#backend, this.#gpu, call, inputs, output);
    } finally {
      this.#isFallingBack = false;
    }
  }

  #sourceOf(body: Text): ShaderSource {
    const known = this.#sources.peek(body.key);
    if (known) return known;
    // A TF.js that lacks the flag never trusts `isnan`.
    const distrustsIsNan = peekFlag(this.#env, 'WEBGL2_ISNAN_CUSTOM') !== false;
    return this.#sources.set(body.key, new ShaderSource(withPrelude(body, distrustsIsNan)));
  }

  #formatOf({ packed, isPixels }: Partial<TexturedOperand>): TextureFormat {
    if (isPixels) return 'RGBA8';
    return `${packed ? 'RGBA' : 'R'}${peekFlag(this.#env, 'WEBGL_RENDER_FLOAT32_ENABLED') ? 32 : 16}F`;
  }
}

/** Apart from the plan's making, so that it holds no texture. */
const usageOf = (cost: number, state: DrawState, ...op: Parameters<typeof specialise>): Usage =>
  new Usage(cost, () => [specialise(...op), state]);

/** As text, both zeros are the same. */
const exactly = (value: number): number | string => (Object.is(value, -0) ? '-0' : value);

const layoutOf = ({
  packed,
  isPixels,
  width,
  height,
  allocated,
  offset,
}: TexturedOperand): string =>
  `${packed},${isPixels},${width},${height},${allocated[0]},${allocated[1]},${offset}`;

const shapedCode = ({ outputShape, userCode }: Call['program'], inputShapes: number[][]): string =>
  `${inputShapes.join('|')}|${outputShape}|${userCode}`;
