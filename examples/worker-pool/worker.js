importScripts('/node_modules/@tensorflow/tfjs/dist/tf.min.js', '/dist/tfjs-warmup.min.js');

async function start() {
  const loading = tf.loadGraphModel('/models/human/facemesh.json');
  const { value: model, cache } = await tfWarmup.warmup(loading, {
    key: 'facemesh',
    priority: 'eager',
  });

  self.onmessage = async ({ data: pixels }) => {
    const outputs = tf.tidy(() => model.predict(tf.tensor(pixels, [1, 192, 192, 3])));
    postMessage(await outputs[0].data());
    tf.dispose(outputs);
  };
  postMessage(cache);
}

start().catch(reportError);
