import type { Device } from '../device.js';
import type { ProgramEntry } from '../manifest.js';
import type { Session } from '../session/session.js';
import { loadPrograms, type Loadable } from './load.js';

/** Builds a manifest's programs on the session's backend, where TF.js's ops then find them. */
export async function replay(
  session: Session,
  programs: ProgramEntry[],
  onProgress: (done: number, total: number) => void,
  device: Loadable & Pick<Device, 'wasRefused'> = session.device,
): Promise<void> {
  const { lifetime, pacer, warnings } = session;
  const usable = programs.filter(({ language }) => language === device.language);
  if (!usable.length) return;
  for (const { source } of usable) session.replayed.add(source);
  const wish = loadPrograms(device, 'needed', usable, (...it) => warnings.add(...it));
  const showProgress = (): void =>
    onProgress(usable.length - new Set(wish.variants.map((it) => it.source)).size, usable.length);
  const stopShowing = pacer.onAdvance(showProgress);
  showProgress();
  await session.stopwatch
    .time('replay', () => lifetime.race(wish.done))
    .finally(() => (wish.withdraw(), stopShowing()));
  const refused = usable.find(({ source }) => device.wasRefused(source));
  if (!refused) return;
  warnings.add(
    'REPLAY_FAILED',
    `A ${refused.kernel} shader in the manifest does not compile here.`,
  );
}
