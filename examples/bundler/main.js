import * as tf from '@tensorflow/tfjs';
import { warmup } from 'tfjs-warmup';

async function start() {
  const model = await tf.loadGraphModel('/models/human/facemesh.json');
  await warmup(model, {
    onProgress: ({ fraction }) => (document.querySelector('progress').value = fraction),
  });

  const [landmarks] = model.predict(tf.randomUniform([1, 192, 192, 3]));
  const values = await landmarks.data();
  document.querySelector('output').textContent = `Ready: ${values.length} values`;
}

start();
