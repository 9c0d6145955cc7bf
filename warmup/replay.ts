import type { ProgramEntry } from '../cache/manifest.js';
import type { Session } from './session.js';

/** Compiles a manifest's programs into the backend's pool, where TF.js's ops then find them. */
export async function replay(
  session: Session,
  programs: ProgramEntry[],
  onProgress?: (done: number, total: number) => void,
): Promise<void> {
  const { device, journal } = session;
  const usable = programs.filter(({ language }) => language === device.language);
  for (const [index, entry] of usable.entries()) {
    await session.pace();
    onProgress?.(Math.max(0, index - device.backlog), usable.length);
    journal.replayed.add(entry.source);
    device.replay(entry, () => warnOfRefusal(session, entry));
  }
  await session.drained();
}

export function warnOfRefusal(session: Session, { source, kernel }: ProgramEntry): void {
  session.journal.refused.add(source);
  session.warn('REPLAY_FAILED', `A ${kernel} shader in the manifest does not compile here.`);
}
