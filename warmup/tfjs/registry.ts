// Lists, watches and starts the backends that are registered with TF.js.
import { WarmupError } from '../error.js';
import { hook, type Undo } from '../util/hook.js';
import type { Backend, Engine } from './engine.js';
import { PinnedBackend } from './pinned-backend.js';

interface Registration {
  factory(): Backend | Promise<Backend>;
}

interface Registry extends Engine {
  /** The backends that have started. */
  registry: Record<string, Backend | undefined>;
  registryFactory: Record<string, Registration | undefined>;
  /** Calls the `setupFunc` of each kernel of the active backend. */
  setupRegisteredKernels(): void;
}

export const backendNames = (engine: Engine): string[] =>
  Object.keys((engine as Registry).registryFactory);

/**
 * Calls `listener` with each backend that has started, and later with each backend that becomes
 * active. However a backend becomes active, the engine's last step is `setupRegisteredKernels`.
 */
export function onBackends(engine: Engine, listener: (backend: PinnedBackend) => void): Undo {
  for (const [name, instance] of Object.entries((engine as Registry).registry)) {
    listener(new PinnedBackend(engine, name, instance!));
  }
  return hook(engine as Registry, 'setupRegisteredKernels', (original) => {
    original();
    listener(PinnedBackend.active(engine)!);
  });
}

/**
 * Starts a registered backend and leaves the active one alone. `tf.setBackend` would make each of
 * the app's ops throw until the backend has loaded.
 */
export async function startBackend(engine: Engine, name: string): Promise<PinnedBackend> {
  const { registry, registryFactory } = engine as Registry;
  try {
    if (engine.backendName === name) await engine.ready();
    const registration = registryFactory[name];
    if (!registration) throw new Error('It is not registered. Import its package first.');
    registry[name] ??= await startOnce(registration);
  } catch (error) {
    const message = `The backend "${name}" does not start here. ${(error as Error)?.message ?? error}`;
    throw new WarmupError('NO_BACKEND', message, error);
  }
  const backend = new PinnedBackend(engine, name, registry[name]);
  backend.run(() => (engine as Registry).setupRegisteredKernels());
  return backend;
}

/**
 * Calls a backend's factory, and gives the same instance to anyone who calls the factory meanwhile.
 * WASM's kernels bind to a single instance per page.
 */
async function startOnce(registration: Registration): Promise<Backend> {
  const starting = registration.factory();
  const unhook = hook(registration, 'factory', () => starting);
  try {
    return await starting;
  } finally {
    unhook();
  }
}
