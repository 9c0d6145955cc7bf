/**
 * The most reads that one run of a pipeline of models may make. The Human library makes about 20, so there is
 * room.
 */
const MAX_READS = 64;

interface Tally {
  work: number;
  specialised: number;
}

/** Measures the share of the latest frame's work that specialised programs drew, for `stats()`. */
export class ShareMeter {
  #present: Tally = { work: 0, specialised: 0 };
  /** The work drawn before each of the latest reads, newest first. */
  readonly #reads: Tally[] = [];

  /**
   * A pipeline of models reads several times in one frame, and its last read is often a trivial one. So the
   * frame is taken to be the shortest run of reads that the app has just repeated, or else the last read.
   */
  get share(): number | null {
    const reads = this.#reads;
    const isRepeated = (length: number): boolean =>
      reads.slice(0, length).every(({ work }, index) => work === reads[index + length]?.work);
    const length = reads.findIndex((_, index) => isRepeated(index + 1)) + 1 || 1;
    const sumOf = (field: keyof Tally): number =>
      reads.slice(0, length).reduce((sum, tally) => sum + tally[field], 0);
    return reads.length ? sumOf('specialised') / sumOf('work') : null;
  }

  drew(work: number, isSpecialised: boolean): void {
    this.#present.work += work;
    if (isSpecialised) this.#present.specialised += work;
  }

  /** Records a read. Returns true if anything was drawn since the previous read. */
  endFrame(): boolean {
    if (!this.#present.work) return false;
    if (this.#reads.unshift(this.#present) > 2 * MAX_READS) this.#reads.pop();
    this.#present = { work: 0, specialised: 0 };
    return true;
  }
}
