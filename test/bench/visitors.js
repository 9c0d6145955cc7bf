import { newProfile } from '../../scripts/launch.js';
import { serve } from '../../scripts/serve.js';

const keyOf = ({ browser, model, method }) => [browser, model, method].join();

/**
 * Keeps the profile of each cell's latest first visit, so that return visits need not pay for
 * another. All visits go to one server, since a browser stores by origin.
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
  async arrive(cell, options) {
    const profile = newProfile(cell.browser);
    try {
      const figures = await this.#visit(profile, cell, { ...options, linger: true });
      await this.#profiles.get(keyOf(cell))?.remove();
      this.#profiles.set(keyOf(cell), profile);
      return figures;
    } catch (error) {
      await profile.remove();
      throw error;
    }
  }

  /** A return visit after a restart. An untimed first visit comes before it if none has yet. */
  async comeBack(cell) {
    if (!this.#profiles.has(keyOf(cell))) await this.arrive(cell);
    return this.#visit(this.#profiles.get(keyOf(cell)), cell);
  }

  async close() {
    this.#site?.close();
    for (const profile of this.#profiles.values()) await profile.remove();
  }

  async #visit(profile, { model, method }, options = {}) {
    this.#site ??= await serve();
    const url = `${this.#site.url}/test/support/page.html`;
    try {
      return await this.#callOn(profile, url, 'visit', 'run', model, method, options);
    } finally {
      await profile.quit();
    }
  }
}
