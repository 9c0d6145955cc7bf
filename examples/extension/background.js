// At each start of the browser after the first, the stored manifest replays while the model loads.
const loading = tf.loadGraphModel(browser.runtime.getURL('facemesh.json'), {
  // TF.js would not know what to do with a moz-extension: address.
  requestInit: {},
});
const ready = tfWarmup.warmup(loading, { key: 'facemesh' });

browser.runtime.onMessage.addListener(async () => {
  const { value: model, backend } = await ready;
  const outputs = tf.tidy(() => model.predict(tf.randomUniform([1, 192, 192, 3])));
  const { length } = await outputs[0].data();
  tf.dispose(outputs);
  return `Ready: ${length} values on ${backend}`;
});
