import { forgetOwners, ownersOf } from '../warmup/owner/table.js';
import { findEngine, isLoaded } from '../warmup/tfjs/engine.js';
import { checkOptions, rulesFor, type WarmupOptions } from './options.js';

/** Gives the app stock TF.js again. Every tensor keeps its value. */
export async function restore(options: Pick<WarmupOptions, 'tf'> = {}): Promise<void> {
  checkOptions('restore', options, rulesFor('tf'));
  if (!isLoaded(options.tf)) return;
  const engine = findEngine(options.tf);
  const owners = ownersOf(engine);
  const run = async (): Promise<void> => {
    owners.installed?.undo();
    owners.stop.abort();
    await Promise.allSettled(owners.calls);
    await Promise.all([...owners.hooked].map((release) => release()));
    forgetOwners(engine);
  };
  return (owners.restoring ??= run());
}
