import { readProgress } from '../../cache/progress.js';
import { rememberVerdicts } from '../../cache/stored-verdicts.js';
import { spareCores } from '../../warmup/build/batch.js';
import { messageOf, type WarningCode } from '../../warmup/error.js';
import type { ProgramEntry } from '../../warmup/manifest.js';
import { loadPrograms } from '../../warmup/run/load.js';
import { Offscreen } from '../../warmup/webgl/offscreen.js';
import { openOffscreenGpu } from '../../warmup/webgpu/offscreen.js';

export interface Replayed {
  /** `reused` were replayed by an earlier call. */
  programs: { total: number; compiled: number; reused: number; failed: number };
  /** How many specialised programs this call and earlier ones have built for them. */
  specialised: number;
}

type Warn = (code: WarningCode, message: string) => void;

/** What the replay on each graphics API works with. */
interface Replay {
  done: Replayed;
  signal: AbortSignal;
  warn: Warn;
  /** Whether a recent call has built something. */
  has(program: unknown): boolean;
  note(program: unknown): Promise<void>;
}

const progressKeyOf = ({ source, draws }: ProgramEntry): unknown => [source, draws];

/** Builds each program, and then each specialised one, unless a recent call has. It counts them in `done`. */
export async function replay(
  entries: ProgramEntry[],
  done: Replayed,
  signal: AbortSignal,
  warn: Warn,
): Promise<void> {
  const { has, add } = await readProgress();
  const note = (program: unknown): Promise<void> =>
    add(program).catch((error) => warn('STORAGE_UNAVAILABLE', messageOf(error)));
  const shared = { done, signal, warn, has, note };
  done.programs.total = entries.length;
  done.programs.reused = entries.filter((entry) => has(progressKeyOf(entry))).length;
  await replayGlsl(
    entries.filter(({ language }) => language === 'glsl'),
    shared,
  );
  await replayWgsl(
    entries.filter(({ language }) => language === 'wgsl'),
    shared,
  );
}

async function replayWgsl(
  entries: ProgramEntry[],
  { done, signal, warn, has, note }: Replay,
): Promise<void> {
  const left = entries.filter((entry) => !has(progressKeyOf(entry)));
  if (!left.length) return;
  const gpu = await openOffscreenGpu();
  if (!gpu) return warn('NO_WEBGPU', 'There is no WebGPU here.');
  const buildInTurn = async (): Promise<void> => {
    for (let entry; !signal.aborted && (entry = left.shift());) {
      done.programs[(await gpu.build(entry.source)) ? 'compiled' : 'failed']++;
      await note(progressKeyOf(entry));
    }
  };
  await Promise.all(Array.from({ length: spareCores() }, buildInTurn)).finally(gpu.close);
}

async function replayGlsl(
  entries: ProgramEntry[],
  { done, signal, warn, has, note }: Replay,
): Promise<void> {
  const { programs } = done;
  const left = entries.filter((entry) => !has(progressKeyOf(entry)));
  const context =
    (left.length || entries.some(({ recipes }) => recipes)) && Offscreen.open({ warn });
  if (!context) return;
  signal.addEventListener('abort', () => context.close());
  const isOver = (): boolean => context.isClosed || signal.aborted;
  try {
    // The page then need not check these programs, and knows that the driver has had them.
    const saved = await rememberVerdicts(context.verdicts, context.resources.renderer, () => true);
    for (const entry of left) {
      await loadPrograms(context, 'needed', [entry], warn).done;
      if (isOver()) return;
      programs[context.wasRefused(entry.source) ? 'failed' : 'compiled']++;
      await note(progressKeyOf(entry));
    }
    let hasSpecialised = false;
    for (const op of context.opsOf(entries)) {
      if (has(op.key)) done.specialised++;
      else if (!isOver() && (await context.specialise([op]))) {
        done.specialised++;
        hasSpecialised = true;
        await note(op.key);
      }
    }
    // Specialised programs may have pushed the general ones out of the browser's cache.
    if (hasSpecialised) await context.refresh(entries);
    // The worker may be stopped as soon as we return, so the verdicts must be stored first.
    await saved?.finish(() => true);
  } finally {
    context.close();
  }
}
