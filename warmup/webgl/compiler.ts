import { BATCH_MS, BatchSize, spareCores } from '../build/batch.js';
import type { Compiler } from '../build/builder.js';
import { CACHE_HIT_MS, type Tiering } from '../build/tiering.js';
import type { Urgency, Variant } from '../build/wish.js';
import { clockNow } from '../util/clock.js';
import { now, pause } from '../util/scheduler.js';
import { savesOnlyAwaitedLinks } from './driver.js';
import type { Fences, Passing } from './fences.js';
import { Links } from './links.js';
import type { ProgramCache } from './program-cache.js';
import { Specialisation } from './specialisation.js';

/** How far down the list a step looks, which bounds its script's time. */
const MAX_AHEAD = 48;

/** Whatever else uses the context. */
export interface Host {
  readonly isBusy: boolean;
  /** Runs GL calls in the state that ours need. */
  borrow(calls: () => void): void;
  /** Keeps the app's work away from GL during `work`, which starts once its reads are done. */
  holding(work: () => Promise<void>, thenRuns: boolean): Promise<void>;
}

/** Variants that have been given to the driver together, with a fence behind them. */
interface Batch {
  variants: Variant[];
  size: BatchSize;
  /** Whether they are ours, and this device has never built them. */
  areNew: boolean;
  fence?: Promise<Passing>;
}

/**
 * Builds WebGL programs without blocking. A build is a link and then a first draw, at which many drivers
 * make the machine code. Each step gives the driver as many of both as it has been measured to get through
 * in the time of a batch. A query about a program waits for every earlier command, so it comes only behind
 * a fence.
 */
export class GlCompiler implements Compiler {
  readonly #programs: ProgramCache;
  readonly #fences: Fences;
  readonly #host: Host;
  readonly #tiering: Pick<Tiering<object>, 'built'>;
  readonly #links: Links;
  /** For programs that may be in a cache, and for new ones: a hit says nothing about the time of a miss. */
  readonly #linkSizes = [new BatchSize(), new BatchSize()];
  readonly #drawSizes = [new BatchSize(), new BatchSize()];

  constructor(
    programs: ProgramCache,
    fences: Fences,
    host: Host,
    tiering: Pick<Tiering<object>, 'built'>,
  ) {
    this.#programs = programs;
    this.#fences = fences;
    this.#host = host;
    this.#tiering = tiering;
    this.#links = new Links(programs);
  }

  get isBusy(): boolean {
    return this.#host.isBusy;
  }

  isDone(variant: Variant): boolean {
    return this.#programs.isDone(variant);
  }

  async step(wanted: Variant[], urgency: Urgency, onResults: () => void): Promise<number> {
    const [fences, host, programs] = [this.#fences, this.#host, this.#programs];
    // Nothing waits for a specialised program, so these go one at a time.
    const general = wanted.filter((variant) => !(variant instanceof Specialisation));
    const variants = general.length ? general.slice(0, MAX_AHEAD) : [programs.firstFor(wanted[0])];
    const canGoOn = ({ source }: Variant): boolean => this.#links.hasEnded(source);
    if (!variants.some(canGoOn) && !this.#nextLinks(variants, urgency).variants.length) {
      // The links are running on the driver's threads, and meanwhile the context is the app's.
      await this.#saveLostPrograms(general);
      await (urgency === 'needed' ? pause() : pause(Infinity));
      return 0;
    }

    let missedMs = 0;
    await host.holding(async () => {
      // The time that the app's own draws take is not the build's.
      await fences.wait();
      host.borrow(() => this.#links.finish());

      // Each kind of work gets a fence of its own, to time it by. Firefox reports both fences together,
      // which makes the links look slow, and so errs towards small batches.
      const start = clockNow();
      const drawable = variants.filter((it) => programs.mayDraw(it));
      const links = this.#send(this.#nextLinks(variants, urgency), (it) =>
        this.#links.start(it.source),
      );
      const draws = this.#send(this.#batchOf(drawable, this.#drawSizes), (it) =>
        programs.startBuild(it),
      );
      const [linkMs, drawMs] = await timeEach(start, [links, draws]);
      for (const { source } of links.variants) this.#links.spent(source, linkMs);
      if (urgency === 'earned') await this.#waitForHits(links);

      host.borrow(() => {
        programs.checker.collect();
        this.#links.finish();
      });
      for (const variant of draws.variants) missedMs += this.#price(variant, drawMs, draws.areNew);
      onResults();
    }, urgency === 'needed');
    return missedMs;
  }

  /**
   * A general program that this device has built before, and that is linking from scratch again, did not
   * reach the browser's disk cache. Having the driver wait for the link puts it there. That holds the page's
   * drawing up, so it is not done for a first link, which the browser may well save by itself.
   */
  async #saveLostPrograms(general: Variant[]): Promise<void> {
    if (!savesOnlyAwaitedLinks(this.#programs.renderer)) return;
    const known = general.filter((variant) => this.#hasPassed(variant));
    if (!known.some(({ source }) => this.#links.isMiss(source))) return;
    await this.#host.holding(async () => {
      const running = known.filter(({ source }) => !this.#links.hasEnded(source));
      for (const { source } of running) this.#programs.find(source)?.awaitLinkInDriver();
      const start = clockNow();
      this.#fences.issued();
      await this.#fences.wait();
      for (const { source } of running) this.#links.spent(source, clockNow() - start);
    }, false);
  }

  /** The first few candidates, if they are of one kind. A program's second variant waits for a later batch. */
  #batchOf(candidates: Variant[], sizes: BatchSize[]): Batch {
    const isNew = (variant: Variant): boolean => this.#programs.checker.isDue(variant);
    const areNew = candidates.length > 0 && isNew(candidates[0]);
    const size = sizes[+areNew];
    const variants: Variant[] = [];
    for (const variant of candidates) {
      if (variants.length === size.size || isNew(variant) !== areNew) break;
      if (!variants.some(({ source }) => source === variant.source)) variants.push(variant);
    }
    return { variants, size, areNew };
  }

  #nextLinks(variants: Variant[], urgency: Urgency): Batch {
    const unlinked = variants.filter(({ source }) => !this.#programs.find(source));
    const batch = this.#batchOf(unlinked, this.#linkSizes);
    const isGuess = urgency !== 'needed' && !variants.every((it) => this.#hasPassed(it));
    if (isGuess) batch.variants.splice(Math.max(0, spareCores() - this.#links.running));
    return batch;
  }

  #hasPassed(variant: Variant): boolean {
    return this.#programs.checker.hasPassed(variant);
  }

  #send(batch: Batch, start: (variant: Variant) => void): Batch {
    if (!batch.variants.length) return batch;
    this.#host.borrow(() => batch.variants.forEach(start));
    this.#fences.issued();
    return { ...batch, fence: this.#fences.wait() };
  }

  /** A cache hit on one of the driver's threads ends in a moment, and need not cost another gap between frames. */
  async #waitForHits({ variants, areNew }: Batch): Promise<void> {
    const end = now() + CACHE_HIT_MS;
    while (
      !areNew &&
      now() < end &&
      !variants.every(({ source }) => this.#links.hasEnded(source))
    ) {
      await pause();
    }
  }

  /** Tells the tiering what one of our programs took. Gives that time, or 0 for a cache hit. */
  #price(variant: Variant, drawMs: number, isNew: boolean): number {
    const linkMs = this.#links.takeTime(variant.source);
    const isOurs = isNew || this.#hasPassed(variant);
    // A further variant of a linked program is not a whole build.
    if (linkMs === undefined || !isOurs) return 0;
    return this.#tiering.built(linkMs + drawMs, !isNew) ? 0 : linkMs + drawMs;
  }
}

/** Waits for batches that the driver took one after another from `start`, and gives each one's time per variant. */
async function timeEach(start: number, batches: Batch[]): Promise<number[]> {
  const times: number[] = [];
  for (const { variants, size, fence } of batches) {
    const { busyAt = start, seenAt = start } = (await fence) ?? {};
    // A page that was too busy to poll cannot tell a quick batch from a slow one, and assumes the worse.
    const end = Math.max(start, seenAt - busyAt > BATCH_MS ? seenAt : busyAt);
    if (fence) size.measured(variants.length, end - start);
    times.push((end - start) / variants.length);
    start = end;
  }
  return times;
}
