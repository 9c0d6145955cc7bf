// Hooks the GL methods through which the app could observe or disturb our deferred work.
import { hook, type Undo } from '../util/hook.js';

/**
 * How a GL call affects our deferred work. A `data` call reads, writes or waits for texels, so the deferred work
 * must run first. A `state` call makes our snapshot of the app's GL state stale. A `deletion` may remove an
 * object that the snapshot refers to.
 */
export type Effect = 'data' | 'state' | 'deletion';

/** The first rule that fits a method's name counts. A method that fits none is harmless. */
const RULES: [Effect, RegExp][] = [
  ['data', /^(draw|multiDraw)(Arrays|Elements|RangeElements)|^clear($|Buffer)/],
  ['data', /^(readPixels|blitFramebuffer|invalidate|generateMipmap|checkFramebufferStatus)/],
  ['data', /^(tex|copyTex|compressedTex|deleteTexture)/],
  ['data', /^(finish|fenceSync|beginQuery|endQuery|queryCounter|beginTransformFeedback)/],
  ['deletion', /^delete/],
  ['state', /^(bind|activeTexture|useProgram|pixelStorei|(en|dis)able(iOES)?$)/],
  ['state', /^(viewport|scissor|colorMask|cullFace|frontFace|clipControl|polygonMode)/],
];

/** Calls `before` ahead of every method of a context or an extension that matches one of the `RULES`. */
export function guardCalls(
  target: object,
  before: (effect: Effect, name: string, firstArgument: unknown) => void,
): Undo[] {
  const methods = target as Record<string, (...args: unknown[]) => unknown>;
  return Object.getOwnPropertyNames(Object.getPrototypeOf(target)).flatMap((name) => {
    const effect = RULES.find(([, names]) => names.test(name))?.[0];
    if (!effect) return [];
    return hook(methods, name, (original, ...args) => {
      before(effect, name, args[0]);
      return original(...args);
    });
  });
}
