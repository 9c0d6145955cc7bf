// The second tier: programs made for one op each, for the ops that the app keeps running.
import { deadline, delay } from '../../cache/clock.js';
import type { DrawState } from '../../cache/manifest.js';

/** An op must have run in this many frames. A frame ends at a download, or after `FRAME_MS` without one. */
const MIN_FRAMES = 3;
const FRAME_MS = 1000;
/** What is left of an op's recorded work after each frame. */
const DECAY = 0.98;
/** Building stops when the ops that are left have this share of the recent work together... */
const LEFT_SHARE = 0.02;
/** ...or when each has less than this. */
const LEAST_SHARE = 0.0005;
const MAX_PROGRAMS = 256;
/** At that limit, a program that has not drawn for this many frames gives way. */
const UNUSED_FRAMES = 256;
/** How long the app must have left the GPU alone to count as idle. */
const IDLE_MS = 500;
/** While the app is busy, each build is followed by a rest this many times as long. */
const REST = 2;
const POLL_MS = 24;

/** One op at one set of uniforms, and how much the app has run it. */
export class Usage {
  frames = 0;
  lastFrame = -1;
  /** As of `lastFrame`. */
  work = 0;
  /** The specialised text, once that is built. */
  source?: string;
  isRefused = false;

  constructor(
    /** Of one draw, in turns of a fragment's loop. */
    readonly cost: number,
    readonly specialise: () => [source: string, state: DrawState],
  ) {}
}

export interface Builder {
  /** Whether a warm-up, a miss or a read is under way. */
  activity(): 'building' | 'reading' | undefined;
  /** Gives how long the driver was busy. A build that a flush dropped is neither built nor refused. */
  build(source: string, state: DrawState): Promise<Build>;
  release(source: string): void;
}

export interface Build {
  outcome: 'built' | 'refused' | 'dropped';
  ms: number;
}

/** Decides which ops get a program of their own, and when it is built. */
export class Specialiser {
  readonly #builder: Builder;
  /** The ops that have run in enough frames. */
  readonly #repeated = new Set<Usage>();
  #frame = 0;
  /** Absent until the frame's first draw. */
  #isFrameOver?: () => boolean;
  #totalWork = 0;
  #hasDrawn = false;
  #isRunning = false;
  #isClosed = false;
  #hasRested = (): boolean => true;

  constructor(builder: Builder) {
    this.#builder = builder;
  }

  /** Notes a draw of the app's. */
  ran(usage: Usage): void {
    if (this.#isFrameOver?.()) this.endFrame();
    this.#isFrameOver ??= deadline(FRAME_MS);
    this.#hasDrawn = true;
    this.#totalWork += usage.cost;
    usage.work = this.#workOf(usage) + usage.cost;
    if (usage.lastFrame < this.#frame) usage.frames++;
    usage.lastFrame = this.#frame;
    if (usage.source || usage.isRefused || usage.frames < MIN_FRAMES) return;
    this.#repeated.add(usage);
    if (!this.#isRunning) void this.#run();
  }

  endFrame(): void {
    if (!this.#isFrameOver) return;
    this.#isFrameOver = undefined;
    this.#frame++;
    this.#totalWork *= DECAY;
  }

  close(): void {
    this.#isClosed = true;
  }

  #workOf({ work, lastFrame }: Usage): number {
    return work * DECAY ** (this.#frame - lastFrame);
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    let isIdle = deadline(IDLE_MS);
    // A first frame has not said yet what its heaviest op is.
    const isReady = deadline(FRAME_MS / 4);
    while (!this.#isClosed) {
      await delay(POLL_MS);
      const activity = this.#builder.activity();
      if (activity || this.#hasDrawn) isIdle = deadline(IDLE_MS);
      this.#hasDrawn = false;
      if (activity === 'building' || !(isIdle() || (isReady() && this.#hasRested()))) continue;
      const usage = this.#heaviest();
      if (!usage || this.#isClosed || !this.#makeRoom()) break;
      await this.#build(usage);
    }
    this.#isRunning = false;
  }

  async #build(usage: Usage): Promise<void> {
    const [source, state] = usage.specialise();
    const { outcome, ms } = await this.#builder.build(source, state);
    this.#hasRested = deadline(REST * ms);
    if (outcome === 'built') usage.source = source;
    usage.isRefused = outcome === 'refused';
  }

  #heaviest(): Usage | undefined {
    let heaviest: Usage | undefined;
    let left = 0;
    for (const usage of this.#repeated) {
      if (usage.source) continue;
      const work = this.#workOf(usage);
      if (usage.isRefused || work < LEAST_SHARE * this.#totalWork) {
        this.#repeated.delete(usage);
        continue;
      }
      left += work;
      if (!heaviest || work > this.#workOf(heaviest)) heaviest = usage;
    }
    return left > LEFT_SHARE * this.#totalWork ? heaviest : undefined;
  }

  #makeRoom(): boolean {
    const built = [...this.#repeated].filter(({ source }) => source);
    if (built.length < MAX_PROGRAMS) return true;
    const [oldest] = built.sort((a, b) => a.lastFrame - b.lastFrame);
    if (this.#frame - oldest.lastFrame < UNUSED_FRAMES) return false;
    const { source } = oldest;
    // Ops that differ only in floats have one text.
    if (!built.some((usage) => usage !== oldest && usage.source === source)) {
      this.#builder.release(source!);
    }
    oldest.source = undefined;
    this.#repeated.delete(oldest);
    return true;
  }
}
