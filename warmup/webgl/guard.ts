import { hook, type Undo } from '../util/hook.js';

/** Calls that neither see nor change anything that a queued command touches. */
const HARMLESS = /^(constructor|is|get(?!BufferSub)|flush|clientWaitSync|delete(Buffer|Sync))/;

/** Calls `before` ahead of every GL call that could notice that other calls are being held back. */
export function guardContext(gl: WebGL2RenderingContext, before: (name: string) => void): Undo[] {
  const methods = gl as object as Record<string, (...args: unknown[]) => unknown>;
  const prototype = WebGL2RenderingContext.prototype;
  return Object.getOwnPropertyNames(prototype)
    .filter((name) => /^[a-z]/.test(name) && !HARMLESS.test(name))
    .filter((name) => typeof methods[name] === 'function')
    .map((name) =>
      hook(methods, name, (original, ...args) => {
        before(name);
        return original(...args);
      }),
    );
}
