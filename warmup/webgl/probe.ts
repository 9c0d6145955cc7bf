// Runs a general program's probe, the known-answer test that `glsl/probes.ts` defines.
import type { DrawState, TextureFormat } from '../manifest.js';
import { PROBE_HEIGHT, PROBE_WIDTH, probeOf, type Probe } from '../glsl/probes.js';
import { glsl } from '../glsl/text.js';
import { Program } from './program.js';
import { drawAndRead, type Readback } from './readback.js';
import type { GlResources } from './resources.js';
import { createTexture, writeTexels } from './stand-ins.js';

export type Outcome = 'right' | 'wrong' | Exclude<Readback, Float32Array>;

/** A control shader that only passes values through, and takes a NaN from a uniform as TF.js's shaders do. */
const CONTROL = glsl`#version 300 es
precision highp float;
uniform highp sampler2D x;
uniform float NAN;
out vec4 outputColor;
void main() {
  outputColor = vec4(gl_FragCoord.x * texelFetch(x, ivec2(0), 0).xyz, NAN);
}`;

function start(
  resources: GlResources,
  program: Program,
  format: TextureFormat,
  probe: Probe,
): () => Outcome {
  const { gl } = resources;
  const inputs = probe.inputs.map((input) => {
    const texture = createTexture(gl, input.format, input.width, input.height);
    writeTexels(gl, input.format, 0, input.width, input.height, input.texels);
    return texture;
  });
  const output = createTexture(gl, format, PROBE_WIDTH, PROBE_HEIGHT + 1);
  const target = { output, width: PROBE_WIDTH, height: PROBE_HEIGHT, inputs };
  const reads = probe.draws.map((uniforms) =>
    drawAndRead(gl, program, { ...target, uniforms }, format),
  );
  for (const texture of [output, ...inputs]) gl.deleteTexture(texture);
  return () => {
    const answers = reads.map((read) => read());
    const trouble = answers.find((answer) => typeof answer === 'string');
    return trouble ?? (probe.isRight(answers as Float32Array[]) ? 'right' : 'wrong');
  };
}

/** Whether the driver clamps infinities or drops NaN, as GL allows. This blocks while one tiny shader builds. */
function losesNonFiniteValues(resources: GlResources, output: TextureFormat): boolean {
  const format = output.includes('16') ? 'RGBA16F' : 'RGBA32F';
  const texels = Float32Array.of(NaN, Infinity, -Infinity, 0);
  const control = new Program(resources, CONTROL);
  control.finishLink();
  const outcome =
    !control.error &&
    start(resources, control, format, {
      inputs: [{ name: 'x', format, width: 1, height: 1, texels }],
      draws: [[['x', 'uniform1i', 0], ['NAN', 'uniform1f', NaN]]], // prettier-ignore
      isRight: ([answer]) => !answer.subarray(0, 4).some(Number.isFinite),
    })();
  control.dispose();
  return outcome === 'wrong';
}

/**
 * Draws the probe in the variant's own draw state, so that the driver builds no other variant. The returned
 * function blocks unless called after a fence. If the driver loses NaN or infinities in any shader, TF.js's
 * would do no better than ours, so a failed probe is then repeated with finite values.
 */
export function startProbe(
  resources: GlResources,
  program: Program,
  state: DrawState,
): () => Outcome {
  const draw = (hasNonFinite: boolean): (() => Outcome) =>
    start(resources, program, state.output, probeOf(program.source, state, hasNonFinite));
  const finish = draw(true);
  return () => {
    let outcome = finish();
    // A draw may fail because memory is briefly short, so it gets a second try.
    if (outcome === 'undrawn') outcome = draw(true)();
    return outcome === 'wrong' && losesNonFiniteValues(resources, state.output)
      ? draw(false)()
      : outcome;
  };
}
