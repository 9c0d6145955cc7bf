// Keeps our tensors out of the app's scopes. TF.js adds each new tensor to the scope on top of
// `state.scopeStack`, whoever opened that scope, and `endScope` disposes the tensor. An app may
// hold a scope open across an `await`, and so across our work.
import type { Engine, Scope, Tensor } from './engine.js';

/** Runs `work` outside the app's scopes, and hands `own` each tensor that it leaves behind. */
export function outsideScopes<T>(engine: Engine, work: () => T, own?: (tensor: Tensor) => void): T {
  const { state } = engine;
  const { activeScope, scopeStack } = state;
  const scope: Scope = { id: state.nextScopeId++, name: 'tfjs-warmup', track: [] };
  Object.assign(state, { activeScope: scope, scopeStack: [scope] });
  try {
    return work();
  } finally {
    Object.assign(state, { activeScope, scopeStack });
    for (const tensor of scope.track) own?.(tensor);
  }
}

/**
 * Takes tensors out of the app's scopes. This is for tensors made asynchronously, beyond the reach
 * of `outsideScopes`.
 */
export function leaveScopes(engine: Engine, tensors: unknown[]): void {
  for (const scope of engine.state.scopeStack) {
    scope.track = scope.track.filter((tensor) => !tensors.includes(tensor));
  }
}
