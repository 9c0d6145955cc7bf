import type { WarningCode } from '../warmup/error.js';
import { currentEpoch } from '../warmup/owner/epoch.js';
import { Owner } from '../warmup/owner/owner.js';
import { rendererName, stockPrograms } from '../warmup/tfjs/devices.js';
import { findEngine, isLoaded, tfjsVersion } from '../warmup/tfjs/engine.js';
import { PinnedBackend } from '../warmup/tfjs/pinned-backend.js';
import { checkOptions, rulesFor, type WarmupOptions } from './options.js';
import { VERSION } from './version.js';

/** Figures about the app's active backend. A figure that is not known yet is null. */
export interface Stats {
  version: string;
  tfjs: string;
  backend: string | null;
  renderer: string | null;
  shaders: 'own' | 'stock' | 'mismatch';
  /** How many programs have been linked. */
  programs: number;
  /** How many of the linked programs an op of the app's had to wait for. */
  misses: number;
  /** The share of the latest frame's work that specialised programs drew, from 0 to 1. */
  specialised: number | null;
  /** The time from the app's first op to the end of its first read. */
  firstResultMs: number | null;
  longestFreezeMs: number;
  warnings: WarningCode[];
}

/** Gives plain figures that are ready to send to analytics. Calling it has no effect on TF.js. */
export function stats(options: Pick<WarmupOptions, 'tf'> = {}): Stats {
  checkOptions('stats', options, rulesFor('tf'));
  const { tf } = options;
  const backend = isLoaded(tf) ? PinnedBackend.active(findEngine(tf)) : undefined;
  const owner = backend && Owner.find(backend);
  const { policy, meter } = owner ?? {};
  const programs = owner?.programs ?? (backend ? stockPrograms(backend.instance) : 0);
  const isMismatch = policy?.wantsOwnShaders && policy.verdicts.hasFailed;
  return {
    version: VERSION,
    tfjs: tfjsVersion(tf),
    backend: backend?.name ?? null,
    renderer: owner?.renderer ?? (backend ? rendererName(backend.instance) : null),
    shaders: isMismatch ? 'mismatch' : policy?.usesOwnShaders ? 'own' : 'stock',
    programs,
    misses: owner?.missCount ?? programs,
    specialised: owner?.device.specialiser?.share ?? null,
    firstResultMs: meter?.firstResultMs ?? null,
    longestFreezeMs: meter?.longestFreezeMs ?? 0,
    warnings: [...currentEpoch(tf).warned],
  };
}
