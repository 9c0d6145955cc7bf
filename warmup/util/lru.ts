/** A table of bounded size that drops the least recently used entry. */
export class Lru<V> {
  readonly #entries = new Map<string, V>();
  readonly #limit: number;
  readonly #onRemove?: (value: V) => void;

  constructor(limit: number, onRemove?: (value: V) => void) {
    this.#limit = limit;
    this.#onRemove = onRemove;
  }

  get size(): number {
    return this.#entries.size;
  }

  /** From the least recently used to the most. */
  values(): V[] {
    return [...this.#entries.values()];
  }

  /** Looks an entry up without counting that as a use. */
  peek(key: string): V | undefined {
    return this.#entries.get(key);
  }

  get(key: string): V | undefined {
    const value = this.#entries.get(key);
    return value === undefined ? undefined : this.set(key, value);
  }

  obtain(key: string, make: () => V): V {
    return this.set(key, this.peek(key) ?? make());
  }

  set(key: string, value: V): V {
    this.#entries.delete(key);
    this.#entries.set(key, value);
    if (this.#entries.size > this.#limit) this.delete(this.#entries.keys().next().value!);
    return value;
  }

  delete(key: string): void {
    const value = this.#entries.get(key);
    if (this.#entries.delete(key)) this.#onRemove?.(value!);
  }

  clear(): void {
    for (const key of this.#entries.keys()) this.delete(key);
  }
}
