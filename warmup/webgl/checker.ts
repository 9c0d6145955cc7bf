import type { Variant } from '../build/wish.js';
import { familyOf } from '../glsl/probes.js';
import type { DrawState } from '../manifest.js';
import { Lru } from '../util/lru.js';
import { verdictName, type Verdict, type Verdicts } from '../verdicts.js';
import { startComparison } from './compare.js';
import { startProbe, type Outcome } from './probe.js';
import type { Program } from './program.js';
import { drawAndRead } from './readback.js';
import type { GlResources } from './resources.js';
import { Specialisation } from './specialisation.js';
import { drawStandIn } from './stand-ins.js';

const MAX_FAMILIES = 256;

const stateOf = ({ state, exactState = state }: Variant): DrawState => JSON.parse(exactState!);

const REASONS = {
  undrawn: 'It does not draw.',
  unreadable: 'The result of its check cannot be read.',
  wrong: 'It gave a wrong answer.',
};

/** Gives each variant its first draw, which for a program of ours is its check, and judges the answer. */
export class Checker {
  readonly #resources: GlResources;
  readonly #verdicts: Verdicts;
  readonly #names = new WeakMap<Variant, string>();
  readonly #families = new Lru<string>(MAX_FAMILIES);
  readonly #running = new Map<Program, () => void>();

  constructor(resources: GlResources, verdicts: Verdicts) {
    this.#resources = resources;
    this.#verdicts = verdicts;
  }

  hasPassed(variant: Variant): boolean {
    const verdict = this.#verdictOn(variant);
    return !!verdict && !verdict.failed;
  }

  /** Whether a variant must pass a check before it draws. */
  isDue(variant: Variant): boolean {
    const isOurs = variant instanceof Specialisation || !!this.#familyOf(variant.source);
    return isOurs && !this.hasPassed(variant);
  }

  /** Whether there is no point in building a specialised program. */
  rulesOut(op: Specialisation): boolean {
    const verdict = this.#verdictOn(op);
    if (verdict?.failed && !verdict.lostContext) this.#verdicts.onMismatch(verdict);
    return !!verdict?.failed || this.#verdicts.hasFailed;
  }

  isRunning(program: Program): boolean {
    return this.#running.has(program);
  }

  /** A specialised program that is due needs its `general` one. */
  start(program: Program, variant: Variant, general?: Program): void {
    const { gl } = this.#resources;
    const state = stateOf(variant);
    const op = variant instanceof Specialisation ? variant : undefined;
    let finish: () => Outcome | undefined;
    const isCheck = this.isDue(variant);
    if (isCheck) {
      finish = op
        ? startComparison(this.#resources, op, [general!, program])
        : startProbe(this.#resources, program, state);
    } else {
      // On Metal a program may link and then not draw. For a specialised one, we have something better.
      const read = drawStandIn(gl, state, (draw) =>
        op ? drawAndRead(gl, program, draw, state.output) : void program.draw(draw),
      );
      finish = () => (read?.() === 'undrawn' ? 'undrawn' : undefined);
    }
    this.#running.set(program, () => {
      const outcome = finish();
      const note = (failure: Omit<Verdict, 'name' | 'at'>): void =>
        this.#verdicts.note(this.#nameOf(variant), failure);
      const failed = this.#familyOf(op?.general.text ?? program.source);
      if (gl.isContextLost()) {
        // The check may be what lost it, and would then do so again on every visit.
        if (op && isCheck) note({ failed, isSpecialised: true, lostContext: true });
        return;
      }
      if (outcome && outcome !== 'right') program.refuse(REASONS[outcome]);
      else program.noteBuilt(variant.state!);
      if (outcome === 'right') note({});
      // A made-up recipe can make two sound programs differ, and that says nothing about the device.
      if (outcome === 'wrong' && op?.isReal !== false) note({ failed, isSpecialised: !!op });
    });
  }

  /** Blocks until the draws are done, so it belongs behind a fence. */
  collect(): void {
    for (const [program, judge] of this.#running) {
      this.#running.delete(program);
      judge();
    }
  }

  /** Empty for a shader of TF.js's. Finding a family makes all the probes' cases, so it is remembered. */
  #familyOf(source: string): string {
    return this.#families.obtain(source, () => familyOf(source) ?? '');
  }

  #verdictOn(variant: Variant): Verdict | undefined {
    return this.#verdicts.of(this.#nameOf(variant));
  }

  /** The builder asks about every variant on its list at each step, and hashing a text is slow. */
  #nameOf(variant: Variant): string {
    const name = this.#names.get(variant) ?? verdictName(variant.source, stateOf(variant).output);
    this.#names.set(variant, name);
    return name;
  }
}
