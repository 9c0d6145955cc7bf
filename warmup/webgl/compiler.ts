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

/**
 * How many of the wanted variants one step considers. This bounds the step's JavaScript time, with room to
 * spare.
 */
const MAX_AHEAD = 48;

/** The other user of the GL context, with which the compiler takes turns: the queue, or an offscreen context. */
export interface Host {
  readonly isBusy: boolean;
  /** Runs GL calls in the GL state that our work needs, and then restores the app's state. */
  borrow(calls: () => void): void;
  /**
   * Waits for the app's pending reads, then runs `work` while the app's commands are held back. With `thenRuns`,
   * the held commands start to run as soon as `work` ends.
   */
  holding(work: () => Promise<void>, thenRuns: boolean): Promise<void>;
}

/** Variants that have been given to the driver together, with a fence behind them. */
interface Batch {
  variants: Variant[];
  size: BatchSize;
  /**
   * True if the variants are ours and have never passed a check on this device, so that no cache should hold
   * them.
   */
  areNew: boolean;
  fence?: Promise<Passing>;
  /** For how long the GL calls that sent it kept the page waiting, as they do where the driver is in its process. */
  sendMs?: number;
}

/**
 * Builds WebGL programs without blocking. A build is a link and then a first draw, at which many drivers
 * generate the machine code. Each step sends the driver as many links and first draws as earlier timings suggest
 * will fit in `BATCH_MS`. A query about a program blocks on every earlier command, so queries are made only
 * after a fence.
 */
export class GlCompiler implements Compiler {
  readonly #programs: ProgramCache;
  readonly #fences: Fences;
  readonly #host: Host;
  readonly #tiering: Pick<Tiering<object>, 'built'>;
  readonly #links: Links;
  /**
   * Batch sizes, indexed by `areNew`. They are kept apart because the time of a cache hit says nothing about a
   * miss.
   */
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
    // No draw waits for a specialised program, so specialised programs are built last, and one at a time.
    const general = wanted.filter((variant) => !(variant instanceof Specialisation));
    const variants = general.length ? general.slice(0, MAX_AHEAD) : [programs.firstFor(wanted[0])];
    const canGoOn = ({ source }: Variant): boolean => this.#links.hasEnded(source);
    if (!variants.some(canGoOn) && !this.#nextLinks(variants, urgency).variants.length) {
      // The links are running on the driver's threads, and meanwhile the context is the app's.
      await this.#saveLostPrograms(general);
      await pause(urgency === 'needed' ? 0 : Infinity);
      return 0;
    }

    let missedMs = 0;
    await host.holding(async () => {
      // Waiting for the app's earlier draws keeps their time out of the build's.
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
      for (const variant of draws.variants) {
        missedMs += this.#reportBuildTime(variant, drawMs, draws.areNew);
      }
      onResults();
    }, urgency === 'needed');
    return missedMs;
  }

  /**
   * Gets programs into the browser's disk cache. If this device has built a general program before and its link
   * is slow again, the earlier link was not saved. Making the driver wait for the link saves it. That stalls the
   * page's rendering, so it is not done for a first link, which the browser may save unaided.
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

  /**
   * Takes the leading candidates that are all new or all built before, up to the batch size. A second variant of
   * the same program waits for a later batch.
   */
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
    // Programs that nothing needs yet, and that may be cache misses, get only the cores that the app can spare.
    if (isGuess) batch.variants.splice(Math.max(0, spareCores() - this.#links.running));
    return batch;
  }

  #hasPassed(variant: Variant): boolean {
    return this.#programs.checker.hasPassed(variant);
  }

  #send(batch: Batch, start: (variant: Variant) => void): Batch {
    if (!batch.variants.length) return batch;
    const startedAt = clockNow();
    this.#host.borrow(() => batch.variants.forEach(start));
    this.#fences.issued();
    return { ...batch, fence: this.#fences.wait(), sendMs: clockNow() - startedAt };
  }

  /**
   * Waits briefly for links that should be cache hits, so that they need not wait for another gap between
   * frames.
   */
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

  /** Reports the build time of one of our programs to the tiering. Returns that time, or 0 for a cache hit. */
  #reportBuildTime(variant: Variant, drawMs: number, isNew: boolean): number {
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
  let laterSendMs = batches.reduce((sum, { sendMs = 0 }) => sum + sendMs, 0);
  for (const { variants, size, fence, sendMs = 0 } of batches) {
    laterSendMs -= sendMs;
    const { busyAt = start, seenAt = start } = (await fence) ?? {};
    // The page could not poll while it was sending the later batches, so that time is theirs.
    const latest = seenAt - laterSendMs;
    // A page that was too busy to poll cannot tell a quick batch from a slow one, and assumes the worse.
    const end = Math.max(
      start + sendMs,
      latest - busyAt > BATCH_MS ? latest : Math.min(busyAt, latest),
    );
    if (fence) size.measured(variants.length, end - start);
    times.push((end - start) / variants.length);
    start = end;
  }
  return times;
}
