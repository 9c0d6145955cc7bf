export const SPECIALISED = '// tfjs-warmup specialised';

/** Calls `listener(args, self)` before each call of a prototype's method, until the result is called. */
export function spy(prototype, name, listener) {
  const original = prototype[name];
  prototype[name] = function (...args) {
    listener(args, this);
    return original.apply(this, args);
  };
  return () => (prototype[name] = original);
}

/**
 * Counts the WebGL programs linked and the WebGPU pipelines created while `work` runs. Specialised
 * programs do not count, since nothing waits for them.
 */
export async function countPrograms(work) {
  let programs = 0;
  const gpu = globalThis.GPUDevice?.prototype;
  const isSpecialised = (shader, gl) => gl.getShaderSource(shader)?.includes(SPECIALISED);
  const undo = [
    spy(WebGL2RenderingContext.prototype, 'linkProgram', ([program], gl) => {
      programs += !gl.getAttachedShaders(program)?.some((shader) => isSpecialised(shader, gl));
    }),
    ...(gpu ? ['createComputePipeline', 'createComputePipelineAsync'] : []).map((name) =>
      spy(gpu, name, () => programs++),
    ),
  ];
  try {
    const value = await work();
    return { value, programs };
  } finally {
    for (const restore of undo) restore();
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function loadScript(src) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement('script'), { src, onload, onerror }));
  });
}

/** Counts the calls on any WebGL 2 context while `work` runs, but for those that poll a fence. */
export async function countGlCalls(work) {
  const { prototype } = WebGL2RenderingContext;
  let calls = 0;
  const undo = Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(
      ([name, { value }]) => value?.call && !/^(constructor|clientWait|isContextLost)/.test(name),
    )
    .map(([name]) => spy(prototype, name, () => calls++));
  try {
    await work();
    return calls;
  } finally {
    for (const restore of undo) restore();
  }
}
