import { runJob } from '../../warmup/run/models.js';
import { Recording } from '../../warmup/session/recording.js';
import type { Session } from '../../warmup/session/session.js';
import type { Detour } from './detour.js';
import { traceAsModel } from './trace-model.js';

/** An app may keep meeting new programs for ever. Those that come later are deferred misses. */
const MAX_ROUNDS = 4;

/** Warms the GPU with what the app has run, and then with what it ran meanwhile, until that is warm. */
export async function rehearse(session: Session, detour: Detour): Promise<void> {
  const { backend, device, recorder } = session;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    await session.drained();
    const steps = detour.trace.take();
    if (!steps.length) return;
    const known = recorder.recording.sources.length;
    const adapter = traceAsModel(steps, backend.engine, device, (x) => detour.keepCopy(x));
    const recording = await runJob(session, { adapter, runs: [[]] }, () => {});
    // Only its programs and their work are the call's. Its ops are the app's, and counted as those.
    new Recording(recorder.recording).addAll(recording);
    recorder.recording.addWorkOf(recording);
    if (recorder.recording.sources.length === known) return;
  }
}
