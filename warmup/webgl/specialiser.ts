// The second tier: programs made for one op each.
import type { Builder } from '../build/builder.js';
import type { Variant, Wish } from '../build/wish.js';
import type { Planned, Specialising } from '../device.js';
import type { ProgramEntry } from '../manifest.js';
import type { GlResources } from './resources.js';
import { clockNow } from '../util/clock.js';
import { Lru } from '../util/lru.js';
import type { Draw } from './draw.js';
import type { ProgramCache } from './program-cache.js';
import type { Program } from './program.js';
import {
  costOf,
  LASTING_MS,
  specialisationsOf,
  worthBuilding,
  type Specialisation,
} from './specialisation.js';

const MAX_KNOWN = 4096;
/** An op must have run in this many frames. A frame ends at a download, or after `FRAME_MS` without one. */
const MIN_FRAMES = 3;
const FRAME_MS = 1000;
/** What is left of an op's recorded work after each frame. */
const DECAY = 0.98;
/** A little more than a plan leaves, so that counting does not add one program at a time to that. */
const LEFT_SHARE = 0.03;
/** At the limit, a program that has not drawn for this many frames gives way, as does one that never has. */
const UNUSED_FRAMES = 256;

/** Decides which ops get a program of their own. */
export class Specialiser implements Specialising {
  share: number | null = null;
  readonly #builder: Builder;
  readonly #programs: ProgramCache;
  readonly #driver: GlResources;
  readonly #known = new Lru<Specialisation>(MAX_KNOWN);
  /** Those whose programs are built, or wished for. */
  readonly #chosen = new Map<Specialisation, Wish>();
  /** Those of this frame that have run in enough frames, and are not chosen. */
  readonly #repeated = new Set<Specialisation>();
  #frame = 0;
  /** Absent until the frame's first draw. */
  #frameStart?: number;
  #totalWork = 0;
  /** The work of this frame that each tier has drawn. */
  #drawn = { specialised: 0, other: 0 };

  constructor(builder: Builder, programs: ProgramCache, driver: GlResources) {
    this.#builder = builder;
    this.#programs = programs;
    this.#driver = driver;
  }

  /** The one object for all ops that would get the same program. */
  intern(op: Specialisation): Specialisation {
    return this.#known.obtain(op.key, () => op);
  }

  expect(entries: ProgramEntry[]): Planned {
    const found = specialisationsOf(entries, this.#driver).map(
      ([op, recipe]) => [this.intern(op), recipe] as const,
    );
    for (const [op] of found) op.isKnown = true;
    return this.plan(
      found.flatMap(([op, { isFleeting }]) => (isFleeting ? [] : op)),
      false,
    );
  }

  plan(variants: Variant[], isOnDemand: boolean): Planned {
    const all = variants as Specialisation[];
    for (const op of all) op.isKnown = true;
    if (!isOnDemand) this.#choose(all);
    const ops = all.filter((op) => this.#chosen.has(op));
    const count = (): number =>
      new Set(ops.filter((op) => this.#isBuilt(op)).map((op) => op.source)).size;
    const missing = ops.filter((op) => !this.#isBuilt(op));
    return {
      cached: this.#builder.wish('cached', missing).done,
      built: Promise.all(missing.map((op) => this.#chosen.get(op)!.done)).then(count),
    };
  }

  hurry(): void {
    this.#builder.pace.assumeIdle();
    this.#builder.wake();
  }

  /** The specialised program for a draw, if that is built. */
  programFor({ specialisation: op, width, height }: Draw, isTheApps: boolean): Program | undefined {
    const isBuilt = op && this.#isBuilt(op);
    if (isTheApps) {
      this.#drawn[isBuilt ? 'specialised' : 'other'] += op?.cost ?? costOf(width * height);
    }
    return isBuilt ? this.#programs.startLink(op.source) : undefined;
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
    if (!this.#chosen.has(op)) {
      if (op.isKnown || op.frames >= MIN_FRAMES) this.#repeated.add(op);
    } else if (op.frames > 1 && !isReadBack && !this.#builder.pace.isLooping) {
      this.#builder.pace.isLooping = true;
      this.#builder.wake();
    }
  }

  endFrame(): void {
    if (this.#frameStart === undefined) return this.#builder.pace.noteActivity();
    for (const [op, wish] of this.#chosen) {
      const isGone = op.isFleeting && clockNow() > op.lastAt + LASTING_MS;
      if (isGone && wish.variants.includes(op)) this.#drop(op);
    }
    const repeated = [...this.#repeated].map((op): [Specialisation, number] => [op, op.recentWork]);
    this.#choose(worthBuilding(repeated, this.#totalWork, LEFT_SHARE));
    this.#repeated.clear();
    this.#builder.pace.frameEnded();
    this.#builder.wake();
    this.#frameStart = undefined;
    const { specialised, other } = this.#drawn;
    if (specialised + other) this.share = specialised / (specialised + other);
    this.#drawn = { specialised: 0, other: 0 };
    this.#frame++;
    this.#totalWork *= DECAY;
  }

  #isBuilt(op: Specialisation): boolean {
    return op.isWritten && this.#programs.isBuilt(op);
  }

  #workOf({ recentWork, lastFrame }: Specialisation): number {
    return recentWork * DECAY ** (this.#frame - lastFrame);
  }

  #choose(ops: Specialisation[]): void {
    for (const op of ops) {
      if (!this.#chosen.has(op) && this.#makeRoom(op)) {
        this.#chosen.set(op, this.#builder.wish('specialised', [op]));
      }
    }
  }

  #makeRoom(op: Specialisation): boolean {
    if (this.#chosen.size < this.#driver.maxSpecialised) return true;
    const oldest = [...this.#chosen.keys()].reduce((a, b) => (b.lastFrame < a.lastFrame ? b : a));
    const isUnused = oldest.frames
      ? this.#frame - oldest.lastFrame >= UNUSED_FRAMES
      : op.frames > 0;
    if (isUnused) this.#drop(oldest);
    return isUnused;
  }

  #drop(op: Specialisation): void {
    this.#chosen.get(op)!.withdraw();
    this.#chosen.delete(op);
    if (op.isWritten) this.#programs.delete(op.source);
  }
}
