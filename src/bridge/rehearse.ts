import { runJob } from '../../warmup/run/models.js';
import { Recording } from '../../warmup/session/recording.js';
import type { Session } from '../../warmup/session/session.js';
import type { Detour } from './detour.js';
import { traceAsModel } from './trace-model.js';

/**
 * An app may keep needing new programs for ever, so the rounds are bounded, with room to spare for
 * an app that repeats one inference. A program that is first needed later is an ordinary miss.
 */
const MAX_ROUNDS = 4;

/**
 * Dry-runs on the GPU the kernels that the app has run on the fallback. The app goes on running
 * meanwhile, so this repeats until a round finds no new program.
 */
export async function rehearse(session: Session, detour: Detour): Promise<void> {
  const { backend, device, recorder } = session;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    await session.drained();
    const steps = detour.trace.take();
    if (!steps.length) return;
    const known = recorder.recording.sources.length;
    const adapter = traceAsModel(steps, backend.engine, device, (x) => detour.keepCopy(x));
    const recording = await runJob(session, { adapter, runs: [[]] }, () => {});
    // The session takes only the programs and their work. The ops are the app's, and are counted as
    // such.
    new Recording(recorder.recording).addAll(recording);
    recorder.recording.addWorkOf(recording);
    if (recorder.recording.sources.length === known) return;
  }
}
