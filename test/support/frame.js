/** Calls an export of a module in a frame of its own, which has loaded only `scripts`. */
export async function inFrame(scripts, module, name, ...args) {
  const frame = document.createElement('iframe');
  frame.src = '/test/support/blank.html';
  await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
  const load = (url) => frame.contentWindow.eval(`import(${JSON.stringify(url)})`);
  try {
    const { loadScript } = await load('/test/support/spy.js');
    for (const script of ['/test/support/clock.js', ...scripts]) await loadScript(script);
    return structuredClone(await (await load(module))[name](...args));
  } finally {
    frame.remove();
  }
}

export const TF = '/node_modules/@tensorflow/tfjs/dist/tf.min.js';
export const WARMUP = '/dist/tfjs-warmup.min.js';
