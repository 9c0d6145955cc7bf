import type { Compiler, Step } from '../build/builder.js';
import { BuildRate } from '../build/rate.js';
import type { Urgency, Variant } from '../build/wish.js';
import { deadline } from '../util/clock.js';
import { now, pause } from '../util/scheduler.js';
import type { Fences } from './fences.js';
import type { ProgramCache } from './program-cache.js';
import { Specialisation } from './specialisation.js';
import type { Program } from './program.js';

/** How long a link may claim to be running before we ask for its result all the same. */
const LINK_PATIENCE_MS = 10_000;

/** How far down the list a step looks. */
const MAX_AHEAD = 48;
/** If the page was too busy to poll for longer than this, a slow build may hide in that time. */
const MAX_UNSEEN_MS = 32;

/** Whatever else uses the context. */
export interface Host {
  readonly isBusy: boolean;
  /** Whether `borrow` can start without asking GL anything. */
  readonly mayBorrow: boolean;
  /** Runs GL calls in the state that ours need. */
  borrow(calls: () => void): void;
  /** Keeps the app's work away from GL during `work`, which starts once its reads are done. */
  holding(work: () => Promise<void>, thenRuns: boolean): Promise<void>;
}

/**
 * Builds WebGL programs without blocking. Drivers make machine code at a variant's first draw, so each
 * draws once. A query about a program waits for every earlier command, so it comes only behind a fence.
 */
export class GlCompiler implements Compiler {
  readonly rate = new BuildRate();
  readonly #programs: ProgramCache;
  readonly #fences: Fences;
  readonly #host: Host;
  /** For each, whether it is overdue. */
  readonly #linking = new Map<Program, () => boolean>();
  /** Whether links run on threads of their own, and say when they are done. */
  #isParallel: boolean;

  constructor(programs: ProgramCache, fences: Fences, host: Host) {
    this.#programs = programs;
    this.#fences = fences;
    this.#host = host;
    this.#isParallel = programs.linksInParallel;
  }

  get isBusy(): boolean {
    return this.#host.isBusy;
  }

  isDone(variant: Variant): boolean {
    return this.#programs.isDone(variant);
  }

  /** Only what has been built here before can be. General programs come first, and show whether it still is. */
  seemsCached(variant: Variant): boolean {
    const isPlausible = this.rate.isQuick || !(variant instanceof Specialisation);
    return isPlausible && this.#programs.checker.hasPassed(variant);
  }

  async step(wanted: Variant[], urgency: Urgency, onResults: () => void, batch = 0): Promise<Step> {
    const variants = wanted.slice(0, MAX_AHEAD).map((variant) => this.#programs.firstFor(variant));
    const [fences, host] = [this.#fences, this.#host];
    const isUrgent = urgency === 'needed' || urgency === 'awaited' || urgency === 'cached';
    const step: Step = { built: 0, ms: 0, holdsUp: !this.#isParallel };
    // These link on the driver's threads, while the app runs on.
    const isAside = !isUrgent && this.#isParallel;
    const first = this.#programs.find(variants[0].source);
    if (isAside && first && !this.#mayFinish(first)) {
      await pause(Infinity);
      return step;
    }
    await host.holding(async () => {
      // The time that the app's own draws take is not the build's.
      if (!isUrgent) await fences.wait();
      const start = now();
      const isKnown = this.#programs.checker.hasPassed(variants[0]);
      if (fences.havePassed) host.borrow(() => this.#finishLinks());
      if (host.mayBorrow) host.borrow(() => (step.built = this.#draw(variants)));
      if (!isAside) this.#linkInTurn(variants, step.built, urgency, isUrgent);
      await (fences.havePassed ? pause() : fences.wait());
      host.borrow(() => {
        this.#programs.checker.collect();
        this.#finishLinks();
      });
      step.ms = now() - start;
      step.holdsUp ||= fences.doBlock;
      const busyMs = Math.max(0, fences.busyAt - start);
      const msSpent = step.ms - busyMs > MAX_UNSEEN_MS ? step.ms : busyMs;
      if (step.built) this.rate.measured(step.built, msSpent, isKnown);
      onResults();
      if (!isAside) return;
      // Even starting a link can take a driver tens of ms, for which a read in flight would block.
      // Where fences block, the app's next read does so all the same.
      const ahead = step.built + Math.max(fences.doBlock ? 0 : batch, this.rate.spareLinks);
      host.borrow(() => this.#startLinks(variants.slice(0, ahead)));
      if (!fences.doBlock) await fences.wait();
      step.ms = now() - start;
    }, isUrgent);
    return step;
  }

  /** Where links run in turn, or a fence waits for them, only one goes behind each fence, unless it is cached. */
  #linkInTurn(variants: Variant[], built: number, urgency: Urgency, isUrgent: boolean): void {
    const { batch, links } = this.rate;
    const inTurn = urgency === 'cached' ? batch : 1;
    const urgent = this.#isParallel && !this.#fences.doBlock ? links : inTurn;
    // A link that nothing waits for must not come on top of a draw in the time of one frame.
    const count = isUrgent ? urgent : built ? 0 : batch;
    this.#startLinks(variants.slice(built, built + count));
  }

  #startLinks(variants: Variant[]): void {
    const { size } = this.#linking;
    for (const { source } of variants) {
      const program = this.#programs.startLink(source);
      if (program.isSettled || this.#linking.has(program)) continue;
      this.#linking.set(program, deadline(LINK_PATIENCE_MS));
    }
    if (this.#linking.size === size) return;
    this.#fences.issued();
    this.#programs.gl.flush();
  }

  #mayFinish(program: Program): boolean {
    if (!this.#isParallel || program.isSettled) return true;
    return program.mayFinishLink() || !!this.#linking.get(program)?.();
  }

  #finishLinks(): void {
    for (const [program, isOverdue] of this.#linking) {
      if (!this.#mayFinish(program)) continue;
      this.#linking.delete(program);
      if (program.isSettled) continue;
      program.finishLink();
      // The link has its result by now, so a driver that still denies that will never tell.
      if (isOverdue()) this.#isParallel &&= program.mayFinishLink();
    }
  }

  /** Gives a batch of linked variants their first draw, and gives how many that was. */
  #draw(variants: Variant[]): number {
    const most = this.#fences.doBlock ? 1 : this.rate.batch;
    let count = 0;
    for (const variant of variants) {
      if (count < most && this.#programs.startBuild(variant)) count++;
    }
    if (count) this.#fences.issued();
    return count;
  }
}
