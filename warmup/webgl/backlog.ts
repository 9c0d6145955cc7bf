import type { Variant } from './draw.js';

/** The distinct variants that queued draws are waiting to have built, oldest first. */
export class Backlog {
  readonly #ordered = new Set<Variant>();
  readonly #bySource = new Map<string, Map<string, Variant>>();

  get size(): number {
    return this.#ordered.size;
  }

  has(source: string, state?: string): boolean {
    const byState = this.#bySource.get(source);
    return !!byState && (!state || byState.has(state));
  }

  oldest(count: number): Variant[] {
    const found: Variant[] = [];
    for (const variant of this.#ordered) if (found.push(variant) >= count) break;
    return found;
  }

  add(variant: Variant): void {
    const byState = this.#bySource.get(variant.source) ?? new Map<string, Variant>();
    if (byState.has(variant.state)) return;
    this.#bySource.set(variant.source, byState.set(variant.state, variant));
    this.#ordered.add(variant);
  }

  delete({ source, state }: Variant): void {
    const byState = this.#bySource.get(source);
    if (!byState) return;
    this.#ordered.delete(byState.get(state)!);
    byState.delete(state);
    if (!byState.size) this.#bySource.delete(source);
  }

  clear(): void {
    this.#ordered.clear();
    this.#bySource.clear();
  }
}
