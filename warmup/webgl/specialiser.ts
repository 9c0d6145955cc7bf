// The second tier: programs made for one op each.
import type { Builder } from '../build/builder.js';
import type { Wish } from '../build/wish.js';
import { clockNow } from '../util/clock.js';
import { Lru } from '../util/lru.js';
import type { Draw } from './draw.js';
import type { ProgramCache } from './program-cache.js';
import type { Program } from './program.js';
import { LASTING_MS, type Specialisation } from './specialisation.js';

const MAX_KNOWN = 4096;
/** An op must have run in this many frames. A frame ends at a download, or after `FRAME_MS` without one. */
const MIN_FRAMES = 3;
const FRAME_MS = 1000;
/** What is left of an op's recorded work after each frame. */
const DECAY = 0.98;
/** Building stops when the ops that are left have this share of the work together... */
const LEFT_SHARE = 0.02;
/** ...or when each has less than this. */
const LEAST_SHARE = 0.0005;
/** At the limit, a program that has not drawn for this many frames gives way. */
const UNUSED_FRAMES = 256;

/** Of ops and their work, those that are worth a program, heaviest first. */
function worthBuilding(ops: [Specialisation, number][], totalWork: number): Specialisation[] {
  let left = ops.reduce((sum, [, work]) => sum + work, 0);
  return ops
    .sort((a, b) => b[1] - a[1])
    .filter(([, work]) => {
      const isWorthIt = left > LEFT_SHARE * totalWork && work >= LEAST_SHARE * totalWork;
      left -= work;
      return isWorthIt;
    })
    .map(([op]) => op);
}

/** Decides which ops get a program of their own. */
export class Specialiser {
  readonly #builder: Builder;
  readonly #programs: ProgramCache;
  readonly #maxPrograms: number;
  readonly #known = new Lru<Specialisation>(MAX_KNOWN);
  /** Those whose programs are built, or wished for. */
  readonly #chosen = new Map<Specialisation, Wish>();
  /** Those of this frame that have run in enough frames, and are not chosen. */
  readonly #repeated = new Set<Specialisation>();
  #frame = 0;
  /** Absent until the frame's first draw. */
  #frameStart?: number;
  #frameRepeats = false;
  #totalWork = 0;

  constructor(builder: Builder, programs: ProgramCache, maxPrograms: number) {
    this.#builder = builder;
    this.#programs = programs;
    this.#maxPrograms = maxPrograms;
  }

  /** The one object for all ops that would get the same program. */
  intern(op: Specialisation): Specialisation {
    return this.#known.obtain(op.key, () => op);
  }

  /** The specialised program for a draw, if that is built. */
  programFor({ specialisation: op }: Draw): Program | undefined {
    return op?.isWritten && this.#programs.isBuilt(op)
      ? this.#programs.startLink(op.source)
      : undefined;
  }

  /** Notes a draw of the app's. One that `isReadBack` belongs to the frame before it. */
  ran({ specialisation: op }: Draw, isReadBack: boolean): void {
    const time = clockNow();
    if (time > this.#frameStart! + FRAME_MS) this.endFrame();
    if (this.#frameStart === undefined && !isReadBack) {
      this.#frameStart = time;
      this.#builder.pace.frameBegan();
    }
    if (!op) return;
    this.#totalWork += op.cost;
    op.recentWork = this.#workOf(op) + op.cost;
    if (op.lastFrame < this.#frame) op.frames++;
    op.firstAt ??= time;
    op.lastAt = time;
    op.lastFrame = this.#frame;
    if (this.#chosen.has(op)) this.#frameRepeats ||= op.frames > 1;
    else if (op.frames >= MIN_FRAMES) this.#repeated.add(op);
  }

  endFrame(): void {
    if (this.#frameStart === undefined) return this.#builder.pace.noteActivity();
    for (const [op, wish] of this.#chosen) {
      const isGone = op.isFleeting && clockNow() > op.lastAt + LASTING_MS;
      if (isGone && wish.variants.includes(op)) this.#drop(op);
    }
    const repeated = [...this.#repeated].map((op): [Specialisation, number] => [op, op.recentWork]);
    this.#choose(worthBuilding(repeated, this.#totalWork));
    this.#repeated.clear();
    this.#builder.pace.frameEnded(this.#frameRepeats);
    this.#builder.wake();
    this.#frameStart = undefined;
    this.#frameRepeats = false;
    this.#frame++;
    this.#totalWork *= DECAY;
  }

  #workOf({ recentWork, lastFrame }: Specialisation): number {
    return recentWork * DECAY ** (this.#frame - lastFrame);
  }

  #choose(ops: Specialisation[]): void {
    for (const op of ops) {
      if (this.#makeRoom()) this.#chosen.set(op, this.#builder.wish('specialised', [op]));
    }
  }

  #makeRoom(): boolean {
    if (this.#chosen.size < this.#maxPrograms) return true;
    const oldest = [...this.#chosen.keys()].reduce((a, b) => (b.lastFrame < a.lastFrame ? b : a));
    const isUnused = this.#frame - oldest.lastFrame >= UNUSED_FRAMES;
    if (isUnused) this.#drop(oldest);
    return isUnused;
  }

  #drop(op: Specialisation): void {
    this.#chosen.get(op)!.withdraw();
    this.#chosen.delete(op);
    if (op.isWritten) this.#programs.delete(op.source);
  }
}
