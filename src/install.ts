import { Owner } from '../warmup/owner/owner.js';
import { buildUntilNeeded } from '../warmup/owner/spare-time.js';
import { ownersOf } from '../warmup/owner/table.js';
import { Warnings } from '../warmup/session/warnings.js';
import { isGpu, isKnown, UNKNOWN_TFJS } from '../warmup/tfjs/devices.js';
import { findEngine, isKnownEngine } from '../warmup/tfjs/engine.js';
import { onBackends } from '../warmup/tfjs/registry.js';
import { checkOptions, oneOf, rulesFor, tellMiss, type InstallOptions } from './options.js';
import { rememberVerdicts } from './records/verdicts.js';

/** Joins each WebGL or WebGPU backend, now or when it starts. A later call changes the options that it names. */
export function install(given: InstallOptions = {}): void {
  checkOptions('install', given, {
    ...rulesFor('tf', 'genericShaders', 'deferMisses', 'onWarning', 'onMiss'),
    observe: oneOf(true, false),
  });
  const engine = findEngine(given.tf);
  const owners = ownersOf(engine);
  if (owners.restoring) return void owners.restoring.then(() => install(given));
  const options: InstallOptions = { ...owners.installed?.options, observe: false, ...given };
  const warnings = new Warnings(options);
  const warnOfUnknown = (): void => warnings.add(UNKNOWN_TFJS.code, UNKNOWN_TFJS.message);
  if (!isKnownEngine(engine)) return warnOfUnknown();

  const joined = new WeakSet<object>();
  owners.installed?.undo();
  const undo = onBackends(engine, (backend) => {
    if (joined.has(backend.instance)) return;
    joined.add(backend.instance);
    if (!isKnown(backend)) warnOfUnknown();
    if (!isGpu(backend)) return;
    const owner = Owner.of(backend);
    if (!options.observe) takeOver(owner, options, warnings);
  });
  owners.installed = { options, undo };
}

function takeOver(owner: Owner, options: InstallOptions, warnings: Warnings): void {
  const { policy, misses } = owner;
  const device = owner.takeOver(options.genericShaders !== false);
  policy.defersMisses = options.deferMisses !== false;
  policy.lateWarnings = warnings;
  misses.standing = (use, op) => tellMiss(options.onMiss, use, op);
  if (device.limitation) warnings.add(device.limitation.code, device.limitation.message);
  rememberVerdicts(owner);
  if (!device.drawCount && !owner.programs) void buildUntilNeeded(owner, device.commonPrograms());
}
