import { newProfile } from '../../scripts/launch.js';
import { serve } from '../../scripts/serve.js';

/** Time for a browser to write its caches to disk. */
export const LINGER_MS = 1200;

/** Quits the browser. WebKit's automation keeps no storage past that, so its return visit is a second load. */
export const endVisit = async (profile, browser) => browser === 'webkit' || profile.quit();

/** Whoever uses this library leaves the same things behind, so those methods share a profile. */
const keyOf = ({ browser, model, method }) => [browser, model, method === 'plain'].join();

/**
 * Keeps the profile of each cell's latest first visit, so that return visits need not pay for
 * another. All visits go to one server, since a browser stores by origin, and are timed from the
 * start of the page.
 */
export class Visitors {
  #profiles = new Map();
  #site;
  #callOn;

  /** `callOn(profile, url, module, ...call)` opens a page, and calls a function in it. */
  constructor(callOn) {
    this.#callOn = callOn;
  }

  /** A first visit, on a new profile. */
  async arrive(cell, loop) {
    await this.#profiles.get(keyOf(cell))?.remove();
    this.#profiles.set(keyOf(cell), newProfile(cell.browser));
    return this.#visit(cell, { ...loop, lingerMs: LINGER_MS });
  }

  /** A return visit after a restart. An untimed first visit comes before it if none has yet. */
  async comeBack(cell, loop) {
    const method = cell.method === 'plain' ? 'plain' : 'warmup';
    if (!this.#profiles.has(keyOf(cell))) await this.arrive({ ...cell, method });
    return this.#visit(cell, loop);
  }

  async close() {
    this.#site?.close();
    for (const profile of this.#profiles.values()) await profile.remove();
  }

  async #visit(cell, loop = {}) {
    this.#site ??= await serve();
    const profile = this.#profiles.get(keyOf(cell));
    const url = `${this.#site.url}/test/support/page.html`;
    try {
      return await this.#callOn(profile, url, 'race', 'run', cell.model, cell.method, loop);
    } finally {
      await endVisit(profile, cell.browser);
    }
  }
}
