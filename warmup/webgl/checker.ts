import type { DrawState } from '../../cache/manifest.js';
import { familyOf } from '../glsl/probes.js';
import type { Verdicts } from '../verdicts.js';
import type { Variant } from './draw.js';
import { startProbe } from './probe.js';
import type { Program } from './program.js';
import type { Rig } from './rig.js';

/** Has each general program draw its probe as its first draw, and judges the answer. */
export class Checker {
  readonly #rig: Rig;
  readonly #verdicts: Verdicts;
  readonly #running = new Map<Program, () => void>();

  constructor(rig: Rig, verdicts: Verdicts) {
    this.#rig = rig;
    this.#verdicts = verdicts;
  }

  /** Whether a linked program's probe has yet to be drawn for a variant. */
  isDue(program: Program, { state }: Variant): boolean {
    if (program.error || program.isWarm(state) || this.#running.has(program)) return false;
    if (!familyOf(program.source)) return false;
    const verdict = this.#verdicts.of(program.source, (JSON.parse(state) as DrawState).output);
    return !verdict || !!verdict.failed;
  }

  isRunning(program: Program): boolean {
    return this.#running.has(program);
  }

  start(program: Program, { state, exactState = state }: Variant): void {
    const { source } = program;
    const drawState = JSON.parse(exactState) as DrawState;
    const finish = startProbe(this.#rig, program, drawState);
    this.#running.set(program, () => {
      const outcome = finish();
      if (this.#rig.gl.isContextLost()) return;
      if (outcome === 'undrawn') return program.refuse('It does not draw.');
      if (outcome === 'wrong') program.refuse('It gave a wrong answer.');
      else program.noteBuilt(state);
      if (outcome === 'unreadable') return;
      const failed = outcome === 'wrong' ? familyOf(source) : undefined;
      this.#verdicts.note(source, drawState.output, failed);
    });
  }

  /** Blocks until the probes have drawn, so it belongs behind a fence. */
  collect(): void {
    for (const [program, judge] of this.#running) {
      this.#running.delete(program);
      judge();
    }
  }
}
