// Sets the TF.js flags that a warm-up calls for, and reports the settings that shaders depend on.
import type { Environment, Flags } from '../manifest.js';
import { REVISION } from '../glsl/revision.js';
import type { Owner } from '../owner/owner.js';
import { isKnown, isWebgl2 } from '../tfjs/devices.js';
import { isRegistered, peekFlag } from '../tfjs/engine.js';
import { isWebgl } from '../tfjs/webgl/backend.js';

export const SHAPE_UNIFORMS = 'WEBGL_USE_SHAPES_UNIFORMS';

/**
 * The flags with the most effect on the text of TF.js's shaders. A manifest records their values.
 */
const TEXT_FLAGS = [
  SHAPE_UNIFORMS,
  'WEBGL_PACK',
  'WEBGL_PACK_DEPTHWISECONV',
  'WEBGL_RENDER_FLOAT32_ENABLED',
];

/** The flags that a call set, each with its reason. */
export type FlagChanges = Record<string, { value: Flags[string]; reason: string }>;

export interface FlagRequest {
  shapeUniforms: 'auto' | boolean;
  /**
   * True if TF.js's shape uniforms would save programs: there are several shapes, and our shaders
   * are off.
   */
  wouldShare: boolean;
  /** The flags that `tune` found fastest. */
  tuned?: Flags;
}

/**
 * Sets the flags that the request calls for. Only `shapeUniforms: true` overrides a flag that
 * already has a value.
 */
export function applyFlags(owner: Owner, request: FlagRequest): FlagChanges {
  const { backend } = owner;
  if (!isKnown(backend)) return {};
  const { ENV: env } = backend.engine;
  const { shapeUniforms, wouldShare, tuned = {} } = request;
  const flags = backend.run(() => env.flags);
  const changes: FlagChanges = {};
  const set = (flag: string, value: Flags[string], reason: string): void => {
    if (!isRegistered(env, flag) || flags[flag] === value) return;
    owner.setFlag(flag, value);
    changes[flag] = { value, reason };
  };

  if (shapeUniforms === true && isWebgl(backend.instance)) {
    set(SHAPE_UNIFORMS, true, 'shapeUniforms is true');
  }
  // Any other change of flags would make the models that are already warm cold again.
  if (!isWebgl2(backend.instance) || owner.programs) return changes;
  for (const [flag, value] of Object.entries(tuned)) {
    if (flag in flags || (flag === SHAPE_UNIFORMS && !shapeUniforms)) continue;
    set(flag, value, 'tune() found it fastest');
  }
  if (shapeUniforms && wouldShare && !(SHAPE_UNIFORMS in flags)) {
    set(SHAPE_UNIFORMS, true, 'several shapes can share programs');
  }
  return changes;
}

/** Describes the TF.js version, backend and settings that a manifest's programs were made for. */
export function environmentOf({ backend, device, policy }: Owner, tfjs: string): Environment {
  const peek = (flag: string): Flags[string] =>
    backend.run(() => peekFlag(backend.engine.ENV, flag)) ?? false;
  const webgl = device.language === 'glsl';
  return {
    tfjs,
    backend: backend.name,
    flags: Object.fromEntries(webgl ? TEXT_FLAGS.map((flag) => [flag, peek(flag)]) : []),
    limits: webgl ? { maxTextureSize: +peek('WEBGL_MAX_TEXTURE_SIZE') } : {},
    genericShaders: policy.wantsOwnShaders,
    ...(policy.wantsOwnShaders && { shaderRevision: REVISION }),
  };
}
