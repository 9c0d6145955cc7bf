/** What a driver builds machine code for: a shader's text and, on WebGL, the kinds of texture that it draws with. */
export interface Variant {
  readonly source: string;
  /** The `DrawState` as JSON. */
  readonly state?: string;
  /** The same with the textures' sides, where `state` leaves them out. A driver whose name is hidden may mind them. */
  readonly exactState?: string;
}

/**
 * Why a program is wanted, the most urgent first.
 * - `needed`: a draw or a caller is waiting for it, so it is built now.
 * - `expected`: it will probably be needed, so it is built while the app is idle.
 * - `earned`: it would make an op faster, so it is built while the app is idle or between two frames.
 */
export const URGENCIES = ['needed', 'expected', 'earned'] as const;
export type Urgency = (typeof URGENCIES)[number];

/** A request to the builder for some programs, which it builds in the order given. */
export class Wish {
  readonly urgency: Urgency;
  /** Resolves once none is left. */
  readonly done: Promise<void>;
  /** The builder asks this before each step, and withdraws the wish once it gives false. */
  readonly isWanted: () => boolean;
  /** Those that are neither built nor refused yet. */
  variants: Variant[];
  #resolve!: () => void;

  constructor(urgency: Urgency, variants: Variant[] = [], isWanted = (): boolean => true) {
    this.urgency = urgency;
    this.variants = variants;
    this.isWanted = isWanted;
    this.done = new Promise((resolve) => (this.#resolve = resolve));
    this.keep(() => true);
  }

  keep(isKept: (variant: Variant, index: number) => boolean): void {
    this.variants = this.variants.filter(isKept);
    if (!this.variants.length) this.#resolve();
  }

  withdraw(): void {
    this.keep(() => false);
  }
}
