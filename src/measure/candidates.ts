// Lists the set-ups that `tune` tries: each is a backend, some flags, and our shaders or TF.js's.
import type { Tuning } from '../../cache/store.js';
import { SHAPE_UNIFORMS } from '../../warmup/run/flags.js';
import { isKnown } from '../../warmup/tfjs/devices.js';
import type { PinnedBackend } from '../../warmup/tfjs/pinned-backend.js';
import { backendNames } from '../../warmup/tfjs/registry.js';
import { isWebgl } from '../../warmup/tfjs/webgl/backend.js';

export interface Candidate extends Tuning {
  /**
   * `'wrong'` means that the candidate's answers differ from stock TF.js's on the active backend.
   */
  status: 'ok' | 'wrong' | 'failed' | 'skipped';
  /** The time from the loaded model to its first result, warm-up included. */
  firstResultMs?: number;
  /** The median time of later inferences. */
  steadyMs?: number;
  /** Why the status is not `'ok'`. */
  reason?: string;
}

/**
 * The set-ups that are tried on WebGL after the default. The first is stock TF.js, whose answers
 * are the reference.
 */
const WEBGL_VARIANTS: Omit<Tuning, 'backend'>[] = [
  { genericShaders: false, flags: { [SHAPE_UNIFORMS]: false } },
  { genericShaders: true, flags: { WEBGL_PACK_DEPTHWISECONV: false } },
  { genericShaders: true, flags: { WEBGL_PACK: false } },
  { genericShaders: false, flags: { [SHAPE_UNIFORMS]: true } },
];

/** The app's own set-up comes first, and the plain CPU backend, which is slow to try, last. */
function listTunings(app: PinnedBackend): Tuning[] {
  const { engine, name: active, instance } = app;
  if (!isKnown(app)) return [{ backend: active, flags: {}, genericShaders: false }];
  const names = [...new Set([active, ...backendNames(engine).filter((name) => name !== 'cpu')])];
  const isGl = (name: string): boolean => (name === active ? isWebgl(instance) : name === 'webgl');
  const plain = (backend: string): Tuning => ({
    backend,
    flags: {},
    genericShaders: isGl(backend),
  });
  const variants = names
    .filter(isGl)
    .flatMap((backend) => WEBGL_VARIANTS.map((each) => ({ backend, ...each })));
  const cpu = backendNames(engine).filter((name) => !names.includes(name));
  return [...names.map(plain), ...variants, ...cpu.map(plain)];
}

/** Lists the candidates. Each counts as skipped until its trial gives it another status. */
export function listCandidates(app: PinnedBackend): Candidate[] {
  return listTunings(app).map((tuning) => ({
    ...structuredClone(tuning),
    status: 'skipped',
    reason: 'The time budget ran out.',
  }));
}
