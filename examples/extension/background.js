// The browser stops this script when it is idle. At each later start, the shaders stored under the
// key compile while the model loads.
const loading = tf.loadGraphModel(chrome.runtime.getURL('emotion.json'), {
  // With this, TF.js fetches the extension's own kind of address, which it does not recognise.
  requestInit: {},
});
const ready = tfWarmup.warmup(loading, { key: 'emotion', priority: 'eager' });

async function classify() {
  const { value: model, backend } = await ready;
  const scores = tf.tidy(() => model.predict(tf.randomUniform([1, 64, 64, 1])));
  const { length } = await scores.data();
  scores.dispose();
  return `Ready: ${length} values on ${backend}`;
}

// The listener is added before anything is awaited, or the message that woke us would be lost.
chrome.runtime.onMessage.addListener((message, sender, respond) => {
  classify().then(respond, (error) => respond(`Failed: ${error.message}`));
  return true; // The answer comes later.
});
