import { Builder } from '../build/builder.js';
import { CACHE_HIT_MS, Tiering } from '../build/tiering.js';
import type { Urgency, Wish } from '../build/wish.js';
import type { Warning } from '../error.js';
import type { ProgramEntry } from '../manifest.js';
import { clockNow } from '../util/clock.js';
import { sleep } from '../util/scheduler.js';
import { Verdicts } from '../verdicts.js';
import { newGlCanvas } from './canvas.js';
import { GlCompiler, type Host } from './compiler.js';
import { FENCE_STUCK, Fences } from './fences.js';
import { ProgramCache } from './program-cache.js';
import { GlResources } from './resources.js';
import { specialisationsOf, type Specialisation } from './specialisation.js';
import { variantsOf } from './stand-ins.js';

export interface OffscreenOwner {
  warn(code: Warning['code'], message: string): void;
  compiled?(source: string): void;
  advanced?(): void;
}

/**
 * Caps the rest after a build. Open pages need only some frames to catch up, and a service worker's lifetime is
 * limited.
 */
const LONGEST_REST_MS = 500;

/** Runs `work`, and if it was slow, sleeps about as long again, because open pages share the GPU process with us. */
async function withRest(work: () => Promise<void>): Promise<void> {
  const start = clockNow();
  await work();
  const ms = clockNow() - start;
  if (ms > CACHE_HIT_MS) await sleep(Math.min(ms, LONGEST_REST_MS));
}

/**
 * Builds programs on a WebGL context of our own, in a worker or a page without TF.js. A later page benefits only
 * through the browser's and the driver's caches.
 */
export class Offscreen {
  readonly language = 'glsl';
  readonly verdicts = new Verdicts();
  readonly resources: GlResources;
  readonly #programs: ProgramCache;
  readonly #builder: Builder;
  /** Set by `close`, and by the loss of the context. */
  isClosed = false;

  private constructor(gl: WebGL2RenderingContext, owner: OffscreenOwner) {
    // Extensions and state are set as TF.js sets them, because a driver builds both into a program's machine
    // code.
    if (!gl.getExtension('EXT_color_buffer_float')) gl.getExtension('EXT_color_buffer_half_float');
    gl.disable(gl.DITHER);
    gl.enable(gl.SCISSOR_TEST);
    this.resources = new GlResources(gl);
    this.#programs = new ProgramCache(this.resources, this.verdicts, (it) => owner.compiled?.(it));
    const stop = (cause: unknown): void => {
      if (!this.isClosed) owner.warn('REPLAY_FAILED', `${cause}`);
      this.close();
    };
    const fences = new Fences(gl, {
      areAllowed: () => true,
      isActive: () => true,
      isClosed: () => this.isClosed,
      unguarded: (calls) => calls(),
      stuck: () => owner.warn('FENCE_STUCK', FENCE_STUCK),
      waited: (failure) =>
        void ((failure || gl.isContextLost()) && stop(failure ?? 'The context was lost.')),
    });
    const host: Host = {
      isBusy: false,
      borrow: (calls) => void (this.isClosed || calls()),
      holding: withRest,
    };
    const tiering = new Tiering(this.verdicts, () => false);
    const compiler = new GlCompiler(this.#programs, fences, host, tiering);
    this.#builder = new Builder(compiler, { advanced: owner.advanced, failed: stop });
  }

  /** Warns and returns undefined if WebGL 2 is not available. */
  static open(owner: OffscreenOwner): Offscreen | undefined {
    const gl = newGlCanvas()?.getContext('webgl2');
    return gl ? new Offscreen(gl, owner) : void owner.warn('NO_WEBGL', 'There is no WebGL 2 here.');
  }

  wish(urgency: Urgency, entries: ProgramEntry[]): Wish {
    return this.#builder.wish(
      urgency,
      entries.flatMap((entry) => variantsOf(entry, this.resources)),
    );
  }

  /** The ops of a manifest's recipes, heaviest first. */
  opsOf(entries: ProgramEntry[]): Specialisation[] {
    return specialisationsOf(entries, this.resources);
  }

  /** Builds the ops' specialised programs, and returns how many of the ops now have a program. */
  async specialise(ops: Specialisation[]): Promise<number> {
    await this.#builder.wish('earned', ops).done;
    return ops.filter((op) => this.#programs.isBuilt(op)).length;
  }

  /**
   * Links these programs once more. A browser's cache drops what was used longest ago, and a page needs
   * its general programs more than the specialised ones that were built after them.
   */
  async refresh(entries: ProgramEntry[]): Promise<void> {
    const sound = entries.filter(({ source }) => !this.wasRefused(source));
    for (const { source } of sound) this.#programs.delete(source);
    await this.wish('needed', sound).done;
  }

  wasRefused(source: string): boolean {
    return !!this.#programs.find(source)?.error;
  }

  close(): void {
    this.isClosed = true;
    this.#builder.close();
    this.resources.gl.getExtension('WEBGL_lose_context')?.loseContext();
  }
}
