// TF.js makes a spare WebGL context to work out its flags, and leaves it to the collector. Past 16
// contexts Chromium takes one away, and that may be the one that a spec has just begun on.
const contexts = new Set();

for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
  const { getContext } = prototype;
  prototype.getContext = function (type, ...args) {
    const context = getContext.call(this, type, ...args);
    if (context && type.includes('webgl')) contexts.add(context);
    return context;
  };
}

/** Gives up every WebGL context that the page has made. */
export function loseContexts() {
  for (const context of contexts) context.getExtension('WEBGL_lose_context')?.loseContext();
  contexts.clear();
}
