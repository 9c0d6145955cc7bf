import { deadline } from '../../cache/clock.js';
import type { DrawState } from '../../cache/manifest.js';
import { now, pause } from '../util/scheduler.js';
import type { Variant } from './draw.js';
import type { ProgramCache } from './program-cache.js';
import type { Queue } from './queue.js';
import type { Build } from './specialiser.js';

const LINK_PATIENCE_MS = 10_000;

/**
 * Builds a variant that no op is waiting for. Where links run in parallel, it joins the queue only
 * when its link is done, and a flush drops it. So it holds other work up for no more than the driver does.
 */
export async function buildAhead(
  gl: WebGL2RenderingContext,
  cache: ProgramCache,
  queue: Queue,
  source: string,
  state: DrawState,
  isWanted: () => boolean,
): Promise<Build> {
  const variant: Variant = { source, state: JSON.stringify(state) };
  if (cache.isWarm(variant)) return { outcome: 'built', ms: 0 };
  if (!isWanted()) return { outcome: 'dropped', ms: 0 };
  const linkStart = now();
  if (queue.linksAside) {
    const isOverdue = deadline(LINK_PATIENCE_MS);
    const program = cache.startLink(source);
    gl.flush();
    do await pause(now() - linkStart);
    while (cache.has(source) && !program.isSettled && !program.mayFinishLink() && !isOverdue());
    if (!cache.has(source) || !isWanted()) return { outcome: 'dropped', ms: 0 };
    if (isOverdue()) return { outcome: 'refused', ms: LINK_PATIENCE_MS };
  }
  const linkMs = now() - linkStart;

  let outcome: Build['outcome'] = 'dropped';
  let turnStart: number | undefined;
  const run = (): void => {
    outcome = cache.drawStandIn(source, state) ? 'refused' : 'built';
  };
  queue.submit({ run, variant, optional: () => (turnStart ??= now()) }, true);
  await new Promise<void>((resolve) => queue.submit({ run: resolve }));
  return { outcome, ms: linkMs + now() - (turnStart ?? now()) };
}
