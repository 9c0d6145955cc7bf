import type { TextureFormat } from '../../../cache/manifest.js';
import type { ProgramInfo } from '../../glsl/kernel.js';
import { recognise, type ProgramClass, type Recognised } from '../../glsl/recognise.js';
import { ShaderSource } from '../../glsl/source.js';
import { hook, type Undo } from '../../util/hook.js';
import { Lru } from '../../util/lru.js';
import type { Uniform, Variant } from '../../webgl/draw.js';
import { ANY_DRIVER } from '../../webgl/driver.js';
import type { Gpu } from '../../webgl/gpu.js';
import { textureState } from '../../webgl/stand-ins.js';
import { peekFlag, withFlags, type Env } from '../engine.js';
import { callOf, type Call, type WebglBackend } from './backend.js';
import { drawWithStock } from './fallback.js';
import { OwnRun, type TexturedOperand } from './own-run.js';
import type { DrawSink } from './programs.js';

/** An op that has been dropped from here is only recognised again, which is quick. */
const MAX_OPS = 4096;
const MAX_SOURCES = 2048;

/** Who draws one op at one set of shapes: one of our kernels, or TF.js. It keeps its choice. */
interface Choice {
  recognised?: Recognised;
  /** The last one, with what it was made for. */
  plan?: Plan & { key: string; mayLink: boolean };
}

/** All of a draw but its textures. */
interface Plan extends Variant {
  hasNewSides: boolean;
  uniforms: Uniform[];
  /** For each texture unit, which input it gets. */
  units: number[];
}

/** Draws the programs that we recognise with our own shaders, and leaves the rest to TF.js. */
export class OwnShaders {
  readonly #backend: WebglBackend;
  readonly #env: Env;
  readonly #gpu: Gpu;
  readonly #sink: DrawSink;
  readonly #run: OwnRun;
  readonly #choices = new Lru<Choice>(MAX_OPS);
  /** By a kernel's text. */
  readonly #sources = new Lru<ShaderSource>(MAX_SOURCES);
  /** The texts that a draw has been given, and so are linked or on their way. */
  readonly #chosen = new Set<string>();
  /** The code of the programs that TF.js compiled before we came. Those stay warm. */
  readonly #adopted: Set<string>;
  #isFallingBack = false;

  constructor(backend: WebglBackend, env: Env, gpu: Gpu, sink: DrawSink) {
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
      const choice = this.#isFallingBack ? undefined : this.#choose(call);
      if (!choice?.recognised || !this.#canRead(call)) return original(...args);
      return this.#run.run(call, choice.recognised, (inputs, output) =>
        this.#draw(call, choice, inputs, output),
      );
    });
  }

  #choose({ program, inputs, custom }: Call): Choice {
    const inputShapes = inputs.map(({ shape }) => shape);
    const code = shapedCode(program, inputShapes);
    const key = `${custom.map((values) => values.join()).join(';')}|${code}`;
    const known = this.#choices.get(key);
    if (known) return known;
    if (!this.#sink.genericShaders || this.#adopted.has(code)) return this.#choices.set(key, {});

    const { userCode, variableNames, outputShape } = program;
    const info: ProgramInfo = structuredClone({
      userCode,
      variableNames,
      inputShapes,
      outputShape,
      custom,
    });
    const recognised = recognise(program.constructor as ProgramClass, info, (work) =>
      withFlags(this.#env, { WEBGL_USE_SHAPES_UNIFORMS: false }, work),
    );
    return this.#choices.set(key, { recognised });
  }

  /** TF.js reports a complex input. And a uniform is exact where a half-float texture would round. */
  #canRead(call: Call): boolean {
    const isExact = this.#env.get('WEBGL_RENDER_FLOAT32_ENABLED');
    return call.inputs.every(
      (input) => input.dtype !== 'complex64' && (isExact || !this.#run.isInline(call, input)),
    );
  }

  #draw(call: Call, choice: Choice, inputs: TexturedOperand[], output: TexturedOperand): void {
    // Which text is best also depends on which are there, and on whether a warm-up is going on.
    const mayLink = this.#gpu.isWarming;
    const key = `${this.#chosen.size}|${[...inputs, output].map(layoutOf).join('|')}`;
    if (choice.plan?.key !== key || (mayLink && !choice.plan.mayLink)) {
      choice.plan = { key, mayLink, ...this.#plan(call, choice.recognised!, inputs, output) };
    }
    const { source, state, hasNewSides, uniforms, units } = choice.plan;
    if (this.#env.flags.ENGINE_COMPILE_ONLY) return this.#sink.prepare({ source, state });
    const draw = {
      source,
      state,
      hasNewSides,
      uniforms,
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
    call: Call,
    { kernel, args }: Recognised,
    inputs: TexturedOperand[],
    output: TexturedOperand,
  ): Plan {
    const { pool, driver, isWarming } = this.#gpu;
    const hasProgram = (body: string): boolean => {
      const { text } = this.#sourceOf(body);
      return this.#chosen.has(text) || pool.has(text);
    };
    const shader = kernel.shader(
      { inputs, output, custom: call.custom, isWarming, hasProgram },
      ...args,
    );
    const source = this.#sourceOf(shader.source);
    this.#chosen.add(source.text);

    // A sampler with no input still needs a texture, and one like the others needs no new variant.
    const units = source.samplers.map((name) =>
      Math.max(0, inputs.indexOf(shader.samplers[name] as TexturedOperand)),
    );
    const stateWith = (sidesOf: (input: TexturedOperand) => [number, number]): string => {
      const textures = units.map((index, unit) =>
        textureState(
          source.samplers[unit],
          this.#formatOf(inputs[index]),
          ...sidesOf(inputs[index]),
        ),
      );
      return JSON.stringify({ output: this.#formatOf(output), inputs: textures });
    };
    const exact = stateWith((input) => input.allocated);
    const hasNewSides = !source.states.has(exact);
    source.states.add(exact);
    // A driver that has no favourite sides builds the same code for all.
    const state = driver === ANY_DRIVER ? stateWith(() => [3, 3]) : exact;
    const uniforms = source.uniforms(shader.uniforms);
    return { source: source.text, state, hasNewSides, uniforms, units };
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

  #sourceOf(body: string): ShaderSource {
    const known = this.#sources.peek(body);
    if (known) return known;
    // A TF.js that lacks the flag never trusts `isnan`.
    const distrustsIsNan = peekFlag(this.#env, 'WEBGL2_ISNAN_CUSTOM') !== false;
    return this.#sources.set(body, new ShaderSource(body, distrustsIsNan));
  }

  #formatOf({ packed, isPixels }: TexturedOperand): TextureFormat {
    if (isPixels) return 'RGBA8';
    return `${packed ? 'RGBA' : 'R'}${this.#env.get('WEBGL_RENDER_FLOAT32_ENABLED') ? 32 : 16}F`;
  }
}

const layoutOf = ({ packed, width, height, allocated, offset }: TexturedOperand): string =>
  `${packed},${width},${height},${allocated[0]},${allocated[1]},${offset}`;

const shapedCode = ({ outputShape, userCode }: Call['program'], inputShapes: number[][]): string =>
  `${inputShapes.join('|')}|${outputShape}|${userCode}`;
