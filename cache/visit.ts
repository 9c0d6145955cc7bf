import { Wish, type Variant } from '../warmup/build/wish.js';
import type { Environment } from '../warmup/manifest.js';
import type { Owner } from '../warmup/owner/owner.js';
import { environmentOf } from '../warmup/run/flags.js';
import { manifestOf, Recording } from '../warmup/session/recording.js';
import { delay } from '../warmup/util/clock.js';
import { hash } from '../warmup/util/hash.js';
import { fitManifest } from './fit.js';
import { StoredRecord, type Access } from './record.js';
import { rememberVerdicts } from './stored-verdicts.js';

/** The record is brought up to date soon after the app's first draw, and then less and less often. */
const FIRST_SAVE_MS = 200;
const RETURN_SAVE_MS = 1000;
const LONGEST_GAP_MS = 4000;
/** Past this many programs and ops, new ones are not noted. */
const MAX_NOTED = 4096;

/**
 * What the app draws with on one backend during this visit. It replaces the record of the page, which
 * is the best guess at what the next visit will need.
 */
export class Visit {
  /** Whether the last visit left programs, which are then on the builder's list. */
  readonly isReturn: Promise<boolean>;
  readonly #owner: Owner;
  readonly #tfjs: string;
  readonly #record?: StoredRecord;
  readonly #drawn = new Recording();
  /** What each target of a warm-up was expected to draw, by its key. */
  readonly #warmed = new Map<string, Recording>();
  #unusedLastTime: string[] = [];
  #common = new Wish('common');
  #gapMs = FIRST_SAVE_MS;
  #isSaving = false;
  #saved = '';

  private constructor(owner: Owner, access: Access, tfjs: string) {
    this.#owner = owner;
    this.#tfjs = tfjs;
    const page = hash(`${globalThis.location?.pathname} ${owner.backend.name}`);
    const quietly = { isAllowed: access.isAllowed, warn() {} };
    this.#record = owner.device.language && StoredRecord.open(`tfjs-warmup:page-${page}`, quietly);
    this.isReturn = this.#expect();
    if (this.#record) owner.onDraw = (variant) => this.#note(variant);
  }

  /** The first call that may use the store begins it. Any other gets a visit that remembers nothing. */
  static of(owner: Owner, access: Access, tfjs: string): Visit {
    const { policy, renderer } = owner;
    if (policy.wantsOwnShaders) void rememberVerdicts(policy.verdicts, renderer, access.isAllowed);
    const make = (): Visit => new Visit(owner, access, tfjs);
    return access.isAllowed() ? owner.slot(Visit, make) : make();
  }

  get environment(): Environment {
    return environmentOf(this.#owner, this.#tfjs);
  }

  /** Wishes for the programs that most models need, until an op draws or the record says better. */
  guess(): Wish {
    const { device } = this.#owner;
    this.#common.withdraw();
    return (this.#common = device.wish('common', device.commonPrograms()));
  }

  /** Notes a warm-up, and gives whether the last visit ran something, and left this target unused. */
  warmed(key: string, recording: Recording): boolean {
    this.#warmed.set(key, recording);
    return this.#unusedLastTime.includes(key);
  }

  async #expect(): Promise<boolean> {
    const { device } = this.#owner;
    const manifest = await this.#record?.manifestFor(this.environment);
    if (!manifest || this.#owner.isOver) return false;
    this.#unusedLastTime = [(await this.#record!.contents)!.unused ?? []].flat();
    this.#common.withdraw();
    for (const urgency of ['cached', 'expected'] as const) device.wish(urgency, manifest.programs);
    this.#gapMs = RETURN_SAVE_MS;
    device.specialiser?.expect(manifest.programs);
    return true;
  }

  #note(variant: Variant): void {
    if (this.#drawn.size < MAX_NOTED) this.#drawn.addUse(this.#owner.device, variant, 'draw');
    if (!this.#isSaving) void this.#save();
  }

  async #save(): Promise<void> {
    this.#isSaving = true;
    await delay(this.#gapMs);
    this.#gapMs = Math.min(2 * this.#gapMs, LONGEST_GAP_MS);
    this.#isSaving = false;
    const { device, isOver } = this.#owner;
    if (isOver) return;
    const unused = [...this.#warmed].flatMap(([key, planned]) =>
      this.#drawn.covers(planned) ? [] : key,
    );
    const summary = `${unused} ${this.#drawn.size} ${this.#drawn.worthSpecialising().filter((op) => op.isFleeting).length}`;
    if (summary === this.#saved) return;
    this.#saved = summary;
    const manifest = manifestOf(this.environment, device, this.#drawn);
    manifest.programs = manifest.programs.filter(({ source }) => !device.wasRefused(source));
    this.#record!.write(() => ({ manifest: fitManifest(manifest), unused }));
  }
}
