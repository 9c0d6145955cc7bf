/** What a driver builds machine code for: a text and, on WebGL, the kinds of texture that it draws with. */
export interface Variant {
  readonly source: string;
  /** The `DrawState` as JSON. */
  readonly state?: string;
  /** The same with the sides, where `state` leaves them out. A driver whose name is hidden may mind them. */
  readonly exactState?: string;
  /** Only of a draw with a general program: the program that its op could have. */
  readonly specialisation?: Variant;
  /** Only of a specialised program: how much of the app's recent work it would draw... */
  readonly recentWork?: number;
  /** ...and whether its op is too new to be worth a late frame. */
  readonly isFleeting?: boolean;
}

/**
 * Why a program is wanted, the most urgent first.
 * - `needed`: a draw is waiting for it.
 * - `awaited`: a call is, since a manifest names it.
 * - `cached`: it should come from the driver's cache, in time for the first frame.
 * - `expected`: an earlier visit used it.
 * - `common`: most models use it, and nothing better is known.
 * - `specialised`: it would draw an op faster.
 */
export const URGENCIES = [
  'needed',
  'awaited',
  'cached',
  'expected',
  'common',
  'specialised',
] as const;
export type Urgency = (typeof URGENCIES)[number];

/** Programs that somebody wants built. */
export class Wish {
  readonly urgency: Urgency;
  /** Resolves once none is left. */
  readonly done: Promise<void>;
  /** Those that are neither built nor refused yet. */
  variants: Variant[];
  #resolve!: () => void;

  constructor(urgency: Urgency, variants: Variant[] = []) {
    this.urgency = urgency;
    this.variants = variants;
    this.done = new Promise((resolve) => (this.#resolve = resolve));
    this.keep(() => true);
  }

  keep(isWanted: (variant: Variant, index: number) => boolean): void {
    this.variants = this.variants.filter(isWanted);
    if (!this.variants.length) this.#resolve();
  }

  withdraw(): void {
    this.keep(() => false);
  }
}
