import type { Variant } from '../build/wish.js';
import { familyOf } from '../glsl/probes.js';
import type { DrawState } from '../manifest.js';
import type { Verdicts } from '../verdicts.js';
import { startProbe } from './probe.js';
import type { Program } from './program.js';
import type { GlResources } from './resources.js';
import { drawStandIn } from './stand-ins.js';

const stateOf = ({ state, exactState = state }: Variant): DrawState => JSON.parse(exactState!);

/** Gives each variant its first draw, which for a program of ours is its check, and judges the answer. */
export class Checker {
  readonly #resources: GlResources;
  readonly #verdicts: Verdicts;
  readonly #running = new Map<Program, () => void>();

  constructor(resources: GlResources, verdicts: Verdicts) {
    this.#resources = resources;
    this.#verdicts = verdicts;
  }

  /** Whether a program must pass its probe before it draws with a variant. */
  isDue(variant: Variant): boolean {
    if (!familyOf(variant.source)) return false;
    const verdict = this.#verdicts.of(variant.source, stateOf(variant).output);
    return !verdict || !!verdict.failed;
  }

  isRunning(program: Program): boolean {
    return this.#running.has(program);
  }

  start(program: Program, variant: Variant): void {
    const { source } = program;
    const state = stateOf(variant);
    const finish = this.isDue(variant)
      ? startProbe(this.#resources, program, state)
      : void drawStandIn(this.#resources.gl, state, (draw) => program.draw(draw));
    this.#running.set(program, () => {
      const outcome = finish?.();
      if (this.#resources.gl.isContextLost()) return;
      if (outcome === 'undrawn') return program.refuse('It does not draw.');
      if (outcome === 'wrong') program.refuse('It gave a wrong answer.');
      else program.noteBuilt(variant.state!);
      if (outcome !== 'right' && outcome !== 'wrong') return;
      this.#verdicts.note(source, state.output, outcome === 'wrong' ? familyOf(source) : undefined);
    });
  }

  /** Blocks until the draws are done, so it belongs behind a fence. */
  collect(): void {
    for (const [program, judge] of this.#running) {
      this.#running.delete(program);
      judge();
    }
  }
}
