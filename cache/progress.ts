import { hash } from '../warmup/util/hash.js';
import { readNote, writeNote } from './files.js';

const NOTE = 'built';
/** A browser evicts shaders from its cache without saying so, so a build counts for one day. */
const LIFE_MS = 86_400_000;

interface ClientHints {
  userAgentData?: { getHighEntropyValues(hints: string[]): Promise<object> };
}

/** Chromium's user-agent string shows only the major version. */
async function browserVersion(): Promise<unknown> {
  const { userAgent, userAgentData } = navigator as Navigator & ClientHints;
  return (
    userAgentData?.getHighEntropyValues(['fullVersionList']).catch(() => userAgent) ?? userAgent
  );
}

export interface Progress {
  has(program: unknown): boolean;
  add(program: unknown): Promise<void>;
}

/** Which programs a service worker has built of late. A program is anything that has JSON. */
export async function readProgress(): Promise<Progress> {
  // A browser update empties its shader cache, so it starts the count afresh.
  const version = await browserVersion();
  const nameOf = (program: unknown): string => hash(JSON.stringify([version, program]));
  const builtAt = (await readNote<Record<string, number>>(NOTE)) ?? {};
  for (const name in builtAt) {
    if (Math.abs(Date.now() - builtAt[name]) > LIFE_MS) delete builtAt[name];
  }
  return {
    has: (program) => nameOf(program) in builtAt,
    add(program) {
      builtAt[nameOf(program)] = Date.now();
      return writeNote(NOTE, builtAt);
    },
  };
}
