import { isBefore38 } from '../../warmup/tfjs/webgl/before-3-8.js';
import { buildOf, isPlainCpu, isWasm } from '../../warmup/tfjs/cpu-backends.js';
import type { Engine } from '../../warmup/tfjs/engine.js';
import type { PinnedBackend } from '../../warmup/tfjs/pinned-backend.js';
import { backendNames, startBackend } from '../../warmup/tfjs/registry.js';
import type { Trusted } from './fallback.js';
import { KNOWN_WASM } from './known-wasm.js';
import { rulesFor } from './proven.js';

/**
 * TF.js's plain CPU backend is the second fallback, since it has nearly every kernel and needs no
 * download.
 */
const LAST_RESORT = 'cpu';

/**
 * Starts the backend that `via` names. Also starts the plain CPU backend, if that is registered,
 * for the calls that the first may not answer.
 */
export async function startFallbacks(engine: Engine, via: string): Promise<Trusted[]> {
  if (isBefore38(engine.ENV)) throw new Error('The bridge is proven only from TF.js 3.8 on.');
  if (via === engine.backendName) throw new Error('`via` names the active backend.');
  const names = new Set([via, ...backendNames(engine).filter((name) => name === LAST_RESORT)]);
  const backends = await Promise.all([...names].map((name) => startBackend(engine, name)));
  return backends.map((backend) => ({ backend, rules: provenRules(backend) }));
}

/**
 * Returns a backend's rules, without the kernels that its build gets wrong. Throws for an untested
 * backend.
 */
function provenRules({ name, instance }: PinnedBackend): Trusted['rules'] {
  if (isPlainCpu(instance)) return rulesFor('cpu');
  const build = isWasm(instance) && buildOf(instance);
  const known = build && KNOWN_WASM.find(([builds]) => builds.split(' ').includes(build));
  if (!known) {
    throw new Error(`"${name}" is not the CPU backend, nor a build of WASM that we have tested.`);
  }
  const rules = rulesFor('wasm');
  for (const kernel of known[1].split(' ')) rules.delete(kernel);
  return rules;
}
