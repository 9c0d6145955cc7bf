import { hook, type Undo } from '../util/hook.js';

/**
 * What a GL call has to do with work that we are holding back. `data` calls read or write texels,
 * or wait for them, so they must come after it. `state` calls change what it would find.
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

/** Calls `before` ahead of every call on a context or an extension that has one of those effects. */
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
