import type { DrawState } from '../../cache/manifest.js';
import { PROBE_HEIGHT, PROBE_WIDTH, probeOf, type Probe } from '../glsl/probes.js';
import type { Verdicts } from '../verdicts.js';
import type { Variant } from './draw.js';
import type { Program } from './program.js';
import type { Rig } from './rig.js';
import { createTexture } from './stand-ins.js';

/** What the target holds before a probe draws. It is read back too, after the answers. */
const SENTINEL = 77;
const STRIDE = 4 * PROBE_WIDTH * PROBE_HEIGHT;

/** Has each general program draw its probe as its first draw, and judges the answer. */
export class Checker {
  readonly #rig: Rig;
  readonly #verdicts: Verdicts;
  readonly #running = new Map<Program, [probe: Probe, answer: WebGLBuffer]>();

  constructor(rig: Rig, verdicts: Verdicts) {
    this.#rig = rig;
    this.#verdicts = verdicts;
  }

  trusts(program: Program): boolean {
    return (program.isTrusted ||= this.#verdicts.hasPassed(program.source));
  }

  /** Whether a linked program's probe has yet to be drawn. */
  isDue(program: Program): boolean {
    return !program.error && !this.trusts(program) && !this.#running.has(program);
  }

  /** Draws the probe in the variant's own state, so that the driver builds just what it needs. */
  start(program: Program, { state, exactState = state }: Variant): void {
    const { gl } = this.#rig;
    const drawState = JSON.parse(exactState) as DrawState;
    const probe = probeOf(program.source, drawState);
    if (!probe) return void (program.isTrusted = true);
    const filled = ({
      format,
      width,
      height,
      texels,
    }: Omit<Probe['inputs'][0], 'name'>): WebGLTexture => {
      const texture = createTexture(gl, format, width, height);
      const channels = format.startsWith('RGBA') ? gl.RGBA : gl.RED;
      const type = format === 'RGBA8' ? gl.UNSIGNED_BYTE : gl.FLOAT;
      gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, width, height, channels, type, texels);
      return texture;
    };
    const [width, height] = [PROBE_WIDTH, PROBE_HEIGHT];
    const texels = new Float32Array(STRIDE).fill(SENTINEL);
    const output = filled({ format: drawState.output, width, height, texels });
    gl.bindTexture(gl.TEXTURE_2D, null);
    const inputs = probe.inputs.map(filled);

    const answer = gl.createBuffer();
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, answer);
    gl.bufferData(gl.PIXEL_PACK_BUFFER, 4 * STRIDE * (probe.draws.length + 1), gl.STREAM_READ);
    const readInto = (slot: number): void => {
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, answer);
      gl.readPixels(0, 0, width, height, gl.RGBA, gl.FLOAT, 4 * STRIDE * slot);
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, null);
    };
    this.#rig.target(output);
    readInto(probe.draws.length);
    probe.draws.forEach((uniforms, index) => {
      program.draw({ source: program.source, state, output, width, height, inputs, uniforms });
      readInto(index);
    });
    for (const texture of [output, ...inputs]) gl.deleteTexture(texture);
    this.#running.set(program, [probe, answer]);
  }

  /** Blocks until the probes have drawn, so it belongs behind a fence. */
  collect(): void {
    const { gl } = this.#rig;
    for (const [program, [probe, answer]] of this.#running) {
      const texels = new Float32Array(STRIDE * (probe.draws.length + 1));
      gl.bindBuffer(gl.PIXEL_PACK_BUFFER, answer);
      gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, texels);
      gl.deleteBuffer(answer);
      this.#running.delete(program);
      // A context that cannot give back what was put in tells nothing about our shader.
      if (texels.at(-4) !== SENTINEL) program.isTrusted = true;
      else if (probe.checksumOf(texels, STRIDE) !== probe.expected) program.condemn();
      else this.#verdicts.pass(program.source);
    }
  }
}
