import type { Wish } from '../build/wish.js';
import type { Device } from '../device.js';
import type { WarningCode } from '../error.js';
import { isWellFormed } from '../glsl/loops.js';
import type { ProgramEntry } from '../manifest.js';

/** Where programs can be built: on the app's backend, or on a context of our own. */
export type Loadable = Pick<Device, 'language' | 'wish' | 'specialiser'>;

/**
 * Hands a list of programs to the builder, in the order given. The site's record, a key's record
 * and a shipped manifest all go through this function. Once the list is built, its specialised
 * programs are built too, as far as the browser's cache still has them.
 */
export function loadPrograms(
  device: Loadable,
  urgency: 'needed' | 'expected',
  programs: ProgramEntry[],
  warn: (code: WarningCode, message: string) => void,
): Wish {
  const usable = programs.filter(({ language }) => language === device.language);
  const damaged = usable.find(({ recipes, source }) => recipes?.length && !isWellFormed(source));
  if (damaged) warn('REPLAY_FAILED', `A stored or shipped ${damaged.kernel} shader is damaged.`);
  const wish = device.wish(urgency, usable);
  void wish.done.then(() => device.specialiser?.recall(usable));
  return wish;
}
