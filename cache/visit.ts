import { Wish } from '../warmup/build/wish.js';
import type { ProgramUse } from '../warmup/program-use.js';
import type { Environment } from '../warmup/manifest.js';
import type { Owner } from '../warmup/owner/owner.js';
import { environmentOf } from '../warmup/run/flags.js';
import { loadPrograms } from '../warmup/run/load.js';
import { Recording } from '../warmup/session/recording.js';
import { delay } from '../warmup/util/clock.js';
import type { Access, StoredRecord } from './record.js';
import { openSiteRecord } from './site-record.js';
import { rememberVerdicts } from './stored-verdicts.js';

/**
 * The delay from a draw with something new to the write of the record. Half a second gathers a
 * burst of new programs into one write, and loses little if the page closes.
 */
const SAVE_MS = 500;
/**
 * How many of the record's programs are built ahead, the most recently used first. This page may
 * need none of them, so the bound limits the compiling that can be wasted.
 */
const MAX_EXPECTED = 64;
/**
 * How many variants and specialisable ops a visit notes. The bound has room to spare, and keeps an
 * app whose shapes never repeat from growing the recording for ever.
 */
const MAX_NOTED = 4096;

/**
 * What the app draws with on one backend during this visit. It is merged into the site's record,
 * which is the best guess at what the next visit will need.
 */
export class Visit {
  /** Resolves to true if the site's record had programs, which have then been wished for. */
  readonly isReturn: Promise<boolean>;
  readonly #owner: Owner;
  readonly #tfjs: string;
  readonly #record?: StoredRecord;
  readonly #drawn = new Recording();
  #common = new Wish('expected');
  #isSaving = false;

  private constructor(owner: Owner, access: Access, tfjs: string) {
    this.#owner = owner;
    this.#tfjs = tfjs;
    this.#record = owner.device.language && openSiteRecord(this.environment, access);
    this.isReturn = this.#expect();
    if (this.#record) owner.onDraw = (use) => this.#note(use);
  }

  /**
   * Gives the backend's visit, which the first call that may use the store creates. A call that may
   * not use the store gets a separate visit that stores nothing.
   */
  static of(owner: Owner, access: Access, tfjs: string): Visit {
    const { policy, renderer } = owner;
    if (policy.wantsOwnShaders) void rememberVerdicts(policy.verdicts, renderer, access.isAllowed);
    const make = (): Visit => new Visit(owner, access, tfjs);
    return access.isAllowed() ? owner.slot(Visit, make) : make();
  }

  get environment(): Environment {
    return environmentOf(this.#owner, this.#tfjs);
  }

  /**
   * Wishes for the programs that most models need, until an op draws or the site's record supplies
   * a list.
   */
  guess(): Wish {
    this.#common.withdraw();
    return (this.#common = this.#owner.device.guess());
  }

  async #expect(): Promise<boolean> {
    const { calls, device } = this.#owner;
    const programs = (await this.#record?.programsFor(this.environment)) ?? [];
    if (!programs.length || this.#owner.isOver) return false;
    this.#common.withdraw();
    loadPrograms(device, 'expected', programs.slice(0, MAX_EXPECTED), (...it) => calls.warn(...it));
    return true;
  }

  #note(use: ProgramUse): void {
    const drawn = this.#drawn;
    const { size } = drawn;
    if (size >= MAX_NOTED) return;
    if (use.op?.isInUse) drawn.addUse(this.#owner.device, use, 'draw');
    else drawn.addProgram(this.#owner.device, use, 'draw');
    if (drawn.size > size && !this.#isSaving) void this.#save();
  }

  async #save(): Promise<void> {
    this.#isSaving = true;
    await delay(SAVE_MS);
    this.#isSaving = false;
    const { device, isOver } = this.#owner;
    if (!isOver) this.#record!.merge(this.environment, device, () => [this.#drawn]);
  }
}
