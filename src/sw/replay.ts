import { readProgress } from '../../cache/progress.js';
import { rememberVerdicts } from '../../cache/stored-verdicts.js';
import { messageOf, type WarningCode } from '../../warmup/error.js';
import type { ProgramEntry } from '../../warmup/manifest.js';
import { Offscreen } from '../../warmup/webgl/offscreen.js';

export interface Replayed {
  /** `reused` were replayed by an earlier call. */
  programs: { total: number; compiled: number; reused: number; failed: number };
  /** How many specialised programs this call and earlier ones have built for them. */
  specialised: number;
}

/** Builds each program and then each recipe, unless a recent call has, and counts them in `done`. */
export async function replay(
  entries: ProgramEntry[],
  done: Replayed,
  signal: AbortSignal,
  warn: (code: WarningCode, message: string) => void,
): Promise<void> {
  const { programs } = done;
  const progress = await readProgress();
  const note = (program: unknown): Promise<void> =>
    progress.add(program).catch((error) => warn('STORAGE_UNAVAILABLE', messageOf(error)));
  const left = entries.filter(({ source, draws }) => !progress.has([source, draws]));
  programs.total = entries.length;
  programs.reused = entries.length - left.length;
  const context =
    (left.length || entries.some(({ recipes }) => recipes)) && Offscreen.open({ warn });
  if (!context) return;
  signal.addEventListener('abort', () => context.close());
  const isOver = (): boolean => context.isClosed || signal.aborted;
  try {
    // The page then need not check these programs, and knows that the driver has had them.
    const saved = await rememberVerdicts(context.verdicts, context.resources.renderer, () => true);
    for (const entry of left) {
      await context.wish('needed', [entry]).done;
      if (isOver()) return;
      programs[context.wasRefused(entry.source) ? 'failed' : 'compiled']++;
      await note([entry.source, entry.draws]);
    }
    let hasSpecialised = false;
    for (const op of context.opsOf(entries)) {
      if (progress.has(op.key)) done.specialised++;
      else if (!isOver() && (await context.specialise([op]))) {
        done.specialised++;
        hasSpecialised = true;
        await note(op.key);
      }
    }
    if (hasSpecialised) await context.refresh(entries);
    await saved?.finish(() => true);
  } finally {
    context.close();
  }
}
