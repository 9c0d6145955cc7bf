// Builds programs that may be needed, while a backend has nothing better to do. Nothing waits for them.
import { delay } from '../../cache/clock.js';
import type { ProgramEntry } from '../../cache/manifest.js';
import type { Owner } from './owner.js';

/** How long the backend must have been left alone. */
const QUIET_MS = 500;

/** Builds until an op draws, or they are no longer wanted. Gives those that are left. */
export async function buildUntilNeeded(
  owner: Owner,
  entries: ProgramEntry[],
  isWanted = (): boolean => true,
  onStart?: (entry: ProgramEntry) => void,
): Promise<ProgramEntry[]> {
  const { device } = owner;
  const { drawCount } = device;
  const left = entries.filter(({ language }) => language === device.language);
  const goesOn = (): boolean => isWanted() && device.drawCount === drawCount && !owner.isOver;
  const work = async (): Promise<void> => {
    for (let entry; goesOn() && (entry = left.shift());) {
      onStart?.(entry);
      await device.buildAhead(entry, goesOn);
    }
  };
  // Half the cores are left for the app, and for its download.
  const lanes = device.buildsInParallel ? (globalThis.navigator?.hardwareConcurrency ?? 2) / 2 : 1;
  await Promise.all(Array.from({ length: Math.ceil(lanes) }, work));
  return left;
}

/** Builds in each quiet spell, for as long as `isWanted`. */
export async function buildWhenQuiet(
  owner: Owner,
  entries: ProgramEntry[],
  isWanted: () => boolean,
): Promise<void> {
  const { device, policy } = owner;
  const isQuiet = (): boolean => !device.isBusy && !policy.isWarming;
  while (entries.length && isWanted() && !owner.isOver) {
    const [{ drawCount }, wasQuiet] = [device, isQuiet()];
    await delay(QUIET_MS);
    if (wasQuiet && isQuiet() && device.drawCount === drawCount) {
      entries = await buildUntilNeeded(owner, entries, () => !policy.isWarming);
    }
  }
}
