import { Visit } from '../cache/visit.js';
import { currentEpoch, moveEpoch } from '../warmup/owner/epoch.js';
import { Owner } from '../warmup/owner/owner.js';
import { Warnings } from '../warmup/session/warnings.js';
import { isGpu, isKnown, UNKNOWN_TFJS } from '../warmup/tfjs/devices.js';
import {
  findEngine,
  inheritNamespace,
  isKnownEngine,
  isLoaded,
  onEngine,
  tfjsVersion,
} from '../warmup/tfjs/engine.js';
import type { Engine } from '../warmup/tfjs/engine.js';
import { onBackends } from '../warmup/tfjs/registry.js';
import { leavingZone, outsideZone } from '../warmup/util/zone.js';
import { checkOptions, oneOf, rulesFor, tellMiss, type InstallOptions } from './options.js';
import { accessFor } from './storage.js';

/**
 * Hooks into TF.js's WebGL and WebGPU backends, now or when each starts. A later call changes only
 * the options that it names, except that `observe` goes back to `false`.
 */
export const install = (options: InstallOptions = {}): void => leavingZone(options, installWith);

function installWith(given: InstallOptions): void {
  checkOptions('install', given, {
    ...rulesFor('tf', 'genericShaders', 'deferMisses', 'cache', 'onWarning', 'onMiss'),
    observe: oneOf(true, false),
  });
  if (given.tf) inheritNamespace(given.tf);
  const epoch = currentEpoch(given.tf);
  const turn = ++epoch.turns;
  if (given.cache !== undefined) epoch.cacheTurn = turn;
  const options: InstallOptions = (epoch.defaults = {
    ...epoch.defaults,
    observe: false,
    ...given,
  });
  const warnings = new Warnings(options);
  const join = (engine: Engine): void => {
    if (epoch.stop.signal.aborted) return;
    epoch.uninstall?.();
    const warnOfUnknown = (): void => warnings.add(UNKNOWN_TFJS.code, UNKNOWN_TFJS.message);
    if (!isKnownEngine(engine)) return warnOfUnknown();
    const joined = new WeakSet<object>();
    epoch.uninstall = onBackends(engine, (backend) => {
      if (joined.has(backend.instance)) return;
      joined.add(backend.instance);
      if (!isKnown(backend)) warnOfUnknown();
      if (!isGpu(backend)) return;
      const owner = Owner.of(backend);
      if (!options.observe) takeOver(owner, turn, options, warnings);
    });
  };

  if (isLoaded(given.tf)) {
    const engine = findEngine(given.tf);
    return epoch.restoring ? void epoch.restoring.then(() => join(engine)) : join(engine);
  }
  epoch.uninstall?.();
  epoch.uninstall = onEngine((engine) => {
    moveEpoch(epoch, engine);
    outsideZone(() => join(engine));
  });
}

/** Routes one backend's GPU work through us, and starts to build what the app is likely to need. */
function takeOver(owner: Owner, turn: number, options: InstallOptions, warnings: Warnings): void {
  const { calls, policy, misses } = owner;
  const device = owner.takeOver(turn, options.genericShaders !== false);
  policy.decide(turn, 'defersMisses', options.deferMisses !== false);
  calls.lateWarnings = warnings;
  misses.standing = (use, op) => tellMiss(options.onMiss, use, op);
  if (device.limitation) warnings.add(device.limitation.code, device.limitation.message);
  const visit = Visit.of(owner, accessFor({ tf: options.tf }), tfjsVersion(options.tf));
  if (!owner.programs) visit.guess();
}
