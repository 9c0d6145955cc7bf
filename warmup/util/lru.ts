/** A table of bounded size that drops the least recently used entry. */
export class Lru<V> {
  readonly entries = new Map<string, V>();

  constructor(
    private readonly limit: number,
    private readonly onEvict?: (value: V) => void,
  ) {}

  /** Gives the entry for `key`, making it if there is none. */
  obtain(key: string, make: () => V): V {
    const value = this.entries.get(key) ?? make();
    this.entries.delete(key);
    this.entries.set(key, value);
    if (this.entries.size > this.limit) this.evict(this.entries.keys().next().value!);
    return value;
  }

  evict(key: string): void {
    const value = this.entries.get(key);
    if (this.entries.delete(key)) this.onEvict?.(value!);
  }

  clear(): void {
    for (const key of this.entries.keys()) this.evict(key);
  }
}
