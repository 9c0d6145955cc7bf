import { within } from '../../cache/clock.js';
import type { ProgramEntry } from '../../cache/manifest.js';
import { messageOf } from '../error.js';
import type { Session } from '../session/session.js';
import { pause } from '../util/scheduler.js';
import { openOffscreen } from '../webgl/offscreen.js';

/** A context of our own has no queue to notice a fence that never signals. */
const OFFSCREEN_TIMEOUT_MS = 10_000;

/** Compiles a manifest's programs on the session's backend, where TF.js's ops then find them. */
export async function replay(
  session: Session,
  programs: ProgramEntry[],
  onProgress: (done: number, total: number) => void,
): Promise<void> {
  const { backend, device } = session;
  const usable = programs.filter(({ language }) => language === device.language);
  let asked = 0;
  const showProgress = (): void => onProgress(Math.max(0, asked - device.backlog), usable.length);
  const stopShowing = session.pacer.onAdvance(showProgress);
  try {
    showProgress();
    for (const entry of usable) {
      await session.pacer.next(device);
      asked++;
      session.tally.replayed(entry.source);
      backend.run(() => device.replay(entry, () => warnOfRefusal(session, entry)));
    }
    await session.drained();
  } finally {
    stopShowing();
  }
}

/** On a page without TF.js, replaying still fills the driver's cache for a later page. */
export async function replayOffscreen(session: Session, programs: ProgramEntry[]): Promise<void> {
  const { lifetime, warnings } = session;
  const usable = programs.filter(({ language }) => language === 'glsl');
  if (!usable.length) return;
  const context = openOffscreen(pause);
  if (!context) return warnings.add('NO_WEBGL', 'There is no WebGL 2 here to replay on.');
  const ended = new AbortController();
  const stuck = (): Promise<never> => Promise.reject(new Error('The GPU did not answer.'));
  try {
    for (const [index, entry] of usable.entries()) {
      session.progress('replay', index, usable.length);
      await session.pacer.next();
      const linked = within(OFFSCREEN_TIMEOUT_MS, context.replay(entry, ended.signal), stuck);
      if (await lifetime.race(linked)) session.tally.compiled(entry.source);
      else warnOfRefusal(session, entry);
    }
  } catch (error) {
    lifetime.check();
    warnings.add('REPLAY_FAILED', messageOf(error));
  } finally {
    ended.abort();
    context.close();
  }
}

function warnOfRefusal({ tally, warnings }: Session, { source, kernel }: ProgramEntry): void {
  tally.refused(source);
  warnings.add('REPLAY_FAILED', `A ${kernel} shader in the manifest does not compile here.`);
}
