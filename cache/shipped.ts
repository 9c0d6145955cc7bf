// Loads the manifest that an app ships, and warns when that manifest no longer fits the app's
// model.

import type { Environment, Manifest, Op } from '../warmup/manifest.js';
import { within } from '../warmup/util/clock.js';
import { loadManifest, type ManifestSource } from './load.js';
import { keyOfOp } from './merge.js';
import { isCurrent } from '../warmup/glsl/revision.js';
import type { Session } from '../warmup/session/session.js';
import type { Warnings } from '../warmup/session/warnings.js';
import type { Tensor } from '../warmup/tfjs/engine.js';

/** How a shipped manifest fitted a target, in programs. */
export interface ManifestUse {
  /** How many programs the target needed and the manifest had. */
  used: number;
  /** How many programs the manifest had and the target did not need. */
  unused: number;
  /** How many programs the target needed and the manifest lacked. */
  missing: number;
}

/**
 * How long a warm-up waits for a shipped manifest. Ten seconds allow for a slow network, and the
 * manifest is only a hint, so a stalled server must not hold the call back for longer.
 */
const TIMEOUT_MS = 10_000;

function warnStale(warnings: Warnings, problem: string): void {
  warnings.add('MANIFEST_STALE', `The shipped manifest ${problem}. Record it again.`);
}

/**
 * Loads a shipped manifest, and rejects with the reason if it is refused. With `isEssential`, the
 * download has no time limit.
 */
export async function shippedManifest(
  source: ManifestSource,
  warnings: Warnings,
  isEssential = false,
): Promise<Manifest> {
  const download = new AbortController();
  const loading = loadManifest(source, (url) => fetch(url, { signal: download.signal }));
  if (!isEssential && !(await within(TIMEOUT_MS, loading))) {
    download.abort(new Error(`it did not arrive in ${TIMEOUT_MS} ms`));
  }
  const manifest = await loading;
  if (!isCurrent(manifest.environment)) {
    warnStale(warnings, 'holds the shaders of an older or newer tfjs-warmup');
  }
  return manifest;
}

/** Describes each setting that differs between two environments, for use in a message. */
export function changedSettings(recorded: Environment, current: Environment): string[] {
  const knowsVersions = recorded.tfjs !== 'unknown' && current.tfjs !== 'unknown';
  const [then, now] = [recorded, current].map(
    ({ backend, tfjs, genericShaders, flags, limits }): Record<string, unknown> => ({
      backend,
      'TF.js': knowsVersions && tfjs,
      genericShaders,
      ...(recorded.backend === current.backend && { ...flags, ...limits }),
    }),
  );
  return Object.keys(now)
    .filter((name) => then[name] !== now[name])
    .map((name) => `${name} was ${then[name]} and is ${now[name]}`);
}

const operandsOf = (ops: Op[]): Set<string> =>
  new Set(ops.flatMap(({ inputShapes }) => inputShapes.map(String)));

/**
 * Whether the manifest was recorded for another model. Different models share our general programs,
 * so the test is whether an op ran on a weight whose shape no recorded op had.
 */
function isOfAnotherModel(shipped: Manifest, ops: Op[], weights: Tensor[]): boolean {
  const [recorded, ran] = [operandsOf(shipped.ops), operandsOf(ops)];
  // A graph also stores lists of sizes and axes as weights, so weights of rank 0 or 1 are ignored.
  const shapes = weights.flatMap(({ shape }) => (shape.length > 1 ? `${shape}` : []));
  return shapes.some((shape) => ran.has(shape) && !recorded.has(shape));
}

/** Counts what the session's target needed of a manifest, and warns if it no longer fits. */
export function reviewShipped(
  { device, recorder, compiled, warnings }: Session,
  shipped: Manifest,
  environment: Environment,
  weights: Tensor[],
): ManifestUse {
  const { ops } = recorder.recording;
  const needed = recorder.recording.entriesOf(device).map(({ source }) => source);
  const held = new Set(shipped.programs.map(({ source }) => source));
  // A manifest with another version's shaders is not replayed, so every needed program counts as
  // lacking.
  const lacking = needed.filter((source) => !held.has(source) || !isCurrent(shipped.environment));
  const used = needed.length - lacking.length;
  const use = { used, unused: held.size - used, missing: lacking.length };

  const recordedOps = new Set(shipped.ops.map(keyOfOp));
  const newOps = ops.filter((op) => !recordedOps.has(keyOfOp(op)));
  const settings = changedSettings(shipped.environment, environment);
  const lacks = `lacks ${lacking.length} of the ${needed.length} programs needed`;
  if (needed.length && isOfAnotherModel(shipped, ops, weights)) {
    warnStale(warnings, `was recorded for another model, and ${lacks}`);
  } else if (lacking.length && settings.length) {
    warnStale(warnings, `${lacks}, since ${settings.join(', and ')}`);
  } else if (lacking.length && newOps.length) {
    const example = `${newOps[0].kernel} on ${JSON.stringify(newOps[0].inputShapes)}`;
    warnStale(warnings, `${lacks}. It is of another model or other shapes: it has no ${example}`);
  } else if (lacking.some((source) => compiled.has(source))) {
    warnStale(warnings, lacks);
  }
  return use;
}
