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

/**
 * How many shader texts have their family cached. This bounds memory, and an evicted entry is only computed
 * again.
 */
const MAX_FAMILIES = 256;

const stateOf = ({ state, exactState = state }: Variant): DrawState => JSON.parse(exactState!);

const REASONS = {
  undrawn: 'It does not draw.',
  unreadable: 'The result of its check cannot be read.',
  wrong: 'It gave a wrong answer.',
};

/** Makes each variant's first draw. For a program of ours that draw is also the check, whose verdict is recorded. */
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

  /**
   * True if a specialised program should not be built, because it or our shaders have failed a check on this
   * device. Also reports a mismatch that an earlier check found.
   */
  rulesOut(op: Specialisation): boolean {
    const verdict = this.#verdictOn(op);
    if (verdict?.failed && !verdict.lostContext) this.#verdicts.onMismatch(verdict);
    return !!verdict?.failed || this.#verdicts.hasFailed;
  }

  isRunning(program: Program): boolean {
    return this.#running.has(program);
  }

  /**
   * Issues a variant's first draw, which `collect` judges later. A specialised program that needs a check must
   * come with its `general` program, to be compared with.
   */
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
      // On Metal a program may link and then draw nothing. A specialised program's draw is read back to detect
      // that, since the general program can take its place.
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
        // The check itself may have lost the context. The verdict keeps that from happening again on every
        // visit.
        if (op && isCheck) note({ failed, isSpecialised: true, lostContext: true });
        return;
      }
      if (outcome && outcome !== 'right') program.refuse(REASONS[outcome]);
      else program.noteBuilt(variant.state!);
      if (outcome === 'right') note({});
      // A recipe that no real op has confirmed may be nonsense, which can make two correct programs differ. Such
      // a mismatch says nothing about the device.
      if (outcome === 'wrong' && op?.isReal !== false) note({ failed, isSpecialised: !!op });
    });
  }

  /** Judges the first draws that have been started. This blocks until they finish, so call it after a fence. */
  collect(): void {
    for (const [program, judge] of this.#running) {
      this.#running.delete(program);
      judge();
    }
  }

  /**
   * Returns an empty string unless the text is a general program's. Cached, because `familyOf` builds every
   * probe case.
   */
  #familyOf(source: string): string {
    return this.#families.obtain(source, () => familyOf(source) ?? '');
  }

  #verdictOn(variant: Variant): Verdict | undefined {
    return this.#verdicts.of(this.#nameOf(variant));
  }

  /** The key of a variant's verdict. Cached, because the builder asks at every step and hashing a text is slow. */
  #nameOf(variant: Variant): string {
    const name = this.#names.get(variant) ?? verdictName(variant.source, stateOf(variant).output);
    this.#names.set(variant, name);
    return name;
  }
}
