import type { Builder } from '../build/builder.js';
import type { Tiering } from '../build/tiering.js';
import type { Wish } from '../build/wish.js';
import type { Specialising } from '../device.js';
import type { SpecialisableOp } from '../program-use.js';
import type { ProgramEntry } from '../manifest.js';
import { Lru } from '../util/lru.js';
import type { Draw } from './draw.js';
import type { ProgramCache } from './program-cache.js';
import type { Program } from './program.js';
import type { GlResources } from './resources.js';
import { ShareMeter } from './share-meter.js';
import { costOf, Specialisation, specialisationsOf } from './specialisation.js';

/** Bounds the memory of an app whose shapes never repeat, or that never reads. Chosen with room to spare. */
const MAX_OPS = 4096;
/**
 * At the driver's limit, a specialised program is evicted only if it has never drawn, or not for this many
 * frames. The wait is long so that ops which take turns do not keep evicting each other.
 */
const UNUSED_FRAMES = 256;
/** A draw's GL calls take about 0.005 ms on a desktop when nothing blocks. This allows for a processor six times slower. */
const ISSUE_MS = 0.03;

/** Runs the second tier: reports the app's draws to the tiering, and has the programs that it picks built. */
export class Specialiser implements Specialising {
  readonly #builder: Builder;
  readonly #programs: ProgramCache;
  readonly #driver: GlResources;
  readonly #tiering: Tiering<Specialisation>;
  readonly #ops = new Lru<Specialisation>(MAX_OPS);
  /** The ops whose programs are built or wished for. The driver limits how many there may be. */
  readonly #chosen = new Set<Specialisation>();
  readonly #meter = new ShareMeter();
  /** The wish for the programs that the ops of the last frame have earned. */
  #earned?: Wish;
  #frame = 0;
  /** For how long the GL calls of the present frame have waited for the GPU. */
  #blockedMs = 0;

  constructor(
    builder: Builder,
    programs: ProgramCache,
    driver: GlResources,
    tiering: Tiering<Specialisation>,
  ) {
    this.#builder = builder;
    this.#programs = programs;
    this.#driver = driver;
    this.#tiering = tiering;
  }

  get share(): number | null {
    return this.#meter.share;
  }

  /** Returns the one shared object for all ops with the same key, which would get the same program. */
  intern(op: Specialisation): Specialisation {
    return this.#ops.obtain(op.key, () => op);
  }

  opsOf(entries: ProgramEntry[]): Specialisation[] {
    return specialisationsOf(entries, this.#driver).map((op) => this.intern(op));
  }

  async recall(entries: ProgramEntry[]): Promise<void> {
    for (const op of this.opsOf(entries)) {
      const mayBeHit = (): boolean =>
        this.#tiering.expectsHits && this.#programs.checker.hasPassed(op);
      if (!mayBeHit() || !this.#choose(op)) return;
      await this.#builder.wish('expected', [op], mayBeHit).done;
    }
  }

  async request(wanted: SpecialisableOp[], isWanted?: () => boolean): Promise<number> {
    const ops = wanted
      .filter((op) => op instanceof Specialisation)
      .filter((op) => this.#choose(op));
    this.#builder.assumeIdle();
    await this.#builder.wish('earned', ops, isWanted).done;
    return new Set(ops.filter((op) => this.#isBuilt(op)).map((op) => op.source)).size;
  }

  /** Counts a draw that is about to run, and returns its specialised program if that is built. */
  programFor(draw: Draw, isTheApps: boolean): Program | undefined {
    const { op } = draw;
    const isBuilt = !!op && this.#isBuilt(op);
    op?.noteTextures(draw);
    if (isTheApps) this.#count(op?.cost ?? costOf(draw.width * draw.height), op, isBuilt);
    return isBuilt ? this.#programs.startLink(op.source) : undefined;
  }

  /**
   * Notes how long a draw or a read of the app's took to issue. Where the driver runs in the page's process, or
   * the browser's buffer of commands is full, the app waits for the GPU inside these calls, and not at its read.
   */
  issued(ms: number): void {
    this.#blockedMs += ms - ISSUE_MS;
  }

  /** Notes a read of the app's, which waited `waitMs` for the GPU. */
  endFrame(waitMs: number): void {
    const builder = this.#builder;
    if (this.#meter.endFrame()) {
      const earned = this.#tiering
        .frameEnded(waitMs + Math.max(0, this.#blockedMs))
        .filter((op) => this.#choose(op));
      this.#earned?.withdraw();
      // An idle app may have disposed its model, so these programs are wanted only while the app keeps drawing.
      if (earned.length) this.#earned = builder.wish('earned', earned, () => !builder.isIdle);
      this.#frame++;
    }
    this.#blockedMs = 0;
    builder.frameEnded();
  }

  #count(work: number, op: Specialisation | undefined, isBuilt: boolean): void {
    // An app may draw for ever and never read, so a frame that grows too long is ended here.
    if (this.#tiering.opsInFrame >= MAX_OPS) this.endFrame(0);
    this.#tiering.drew(work, isBuilt ? undefined : op);
    this.#meter.drew(work, isBuilt);
    if (!op) return;
    op.lastFrame = this.#frame;
    op.isInUse = isBuilt;
  }

  #isBuilt(op: Specialisation): boolean {
    return op.isWritten && this.#programs.isBuilt(op);
  }

  /**
   * Reserves a place for the op's program, evicting an unused program if need be. Returns false if there is no
   * room.
   */
  #choose(op: Specialisation): boolean {
    const chosen = this.#chosen;
    if (!chosen.has(op) && chosen.size >= this.#driver.maxSpecialised) {
      const oldest = [...chosen].reduce((a, b) => (b.lastFrame < a.lastFrame ? b : a));
      if (!(op.lastFrame - oldest.lastFrame >= UNUSED_FRAMES)) return false;
      chosen.delete(oldest);
      if (oldest.isWritten) this.#programs.delete(oldest.source);
    }
    chosen.add(op);
    return true;
  }
}
