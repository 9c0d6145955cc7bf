// The errors and warnings that the app can get, and their codes.

/** Why a call was rejected. Codes are stable; messages are not. */
export type ErrorCode =
  | 'INVALID_TARGET'
  | 'INVALID_OPTION'
  | 'INVALID_MANIFEST'
  | 'MODEL_DISPOSED'
  | 'SHAPE_REQUIRED'
  | 'SHAPE_MISMATCH'
  | 'UNKNOWN_INPUT'
  | 'UNKNOWN_OUTPUT'
  | 'NO_BACKEND'
  | 'RUN_FAILED'
  | 'SHADER_FAILED'
  | 'CONTEXT_LOST'
  | 'BACKEND_REMOVED'
  | 'STORAGE_UNAVAILABLE'
  | 'ABORTED'
  | 'TIMEOUT';

export type WarningCode =
  | 'SYNC_READ'
  | 'NOTHING_CAPTURED'
  | 'SAMPLE_NEEDED'
  | 'WEBGL1'
  | 'UNKNOWN_INTERNALS'
  | 'GENERIC_SHADER_FAILED'
  | 'SHADER_MISMATCH'
  | 'FENCE_STUCK'
  | 'CALLBACK_FAILED'
  | 'INVALID_MANIFEST'
  | 'MANIFEST_STALE'
  | 'REPLAY_FAILED'
  | 'STORAGE_UNAVAILABLE'
  | 'STORAGE_DAMAGED'
  | 'STORAGE_NEWER'
  | 'NO_WEBGL'
  | 'NO_WEBGPU'
  | 'NO_BRIDGE'
  | 'FILE_FAILED'
  | 'OUT_OF_TIME'
  | 'OLD_BROWSER';

/** Something that made a call less effective without failing it. */
export interface Warning {
  code: WarningCode;
  message: string;
}

/** What a call rejects with. Its `code` says why. */
export class WarmupError extends Error {
  override readonly name = 'WarmupError';
  /** The phase that the call had reached. Like `timings`, it is set only if the call had begun. */
  declare phase?: string;
  declare timings?: object;

  constructor(
    readonly code: ErrorCode,
    message: string,
    cause?: unknown,
  ) {
    super(message, cause === undefined ? undefined : { cause });
  }

  toJSON(): object {
    return { ...this, message: this.message };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Makes the error for a shader that did not compile. `cause` is the driver's log, or its exception.
 */
export function shaderFailed(cause: unknown): WarmupError {
  const message = 'A shader failed to compile; try another backend, or fix the kernel.';
  return new WarmupError('SHADER_FAILED', `${message} ${messageOf(cause)}`, cause);
}

export function backendRemoved(): WarmupError {
  const message = 'The backend was removed. Let the warm-up settle first, or abort it.';
  return new WarmupError('BACKEND_REMOVED', message);
}
