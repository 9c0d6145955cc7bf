// Remembers which programs a service worker has built, so that a later job can skip them.

import { hash } from '../warmup/util/hash.js';
import { readNote, writeNote } from './files.js';

const NOTE = 'built';
/**
 * A browser evicts shaders from its cache without saying so, so a build is trusted for only a day.
 */
const LIFE_MS = 86_400_000;

interface ClientHints {
  userAgentData?: { getHighEntropyValues(hints: string[]): Promise<object> };
}

/**
 * Identifies the browser's version. Client hints come first, since Chromium's user-agent string
 * shows only the major version.
 */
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

/**
 * Reads which programs a service worker has built in the last day. Any JSON value can identify a
 * program.
 */
export async function readProgress(): Promise<Progress> {
  // A browser update empties the shader cache, so the version is part of each program's name.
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
