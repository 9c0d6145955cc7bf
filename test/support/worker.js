importScripts(
  '/test/support/clock.js',
  '/node_modules/@tensorflow/tfjs/dist/tf.min.js',
  '/dist/tfjs-warmup.min.js',
);

onmessage = async ({ data: [name, ...args] }) => {
  const scenarios = await import('./scenarios.js');
  postMessage(await scenarios[name](...args).catch((error) => ({ error: error.stack })));
};
