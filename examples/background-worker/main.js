// The page loads no TF.js. It hands each frame to the worker, and gets its mask back.
import { runEffect } from '../background/effect.js';

runEffect(async (onProgress) => {
  const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
  const nextAnswer = () =>
    new Promise((resolve, reject) => {
      worker.onerror = reject;
      worker.onmessage = ({ data }) => {
        if ('progress' in data) onProgress(data.progress);
        else if (data.error) reject(new Error(data.error));
        else resolve(data.mask);
      };
    });
  await nextAnswer();
  return (bitmap) => {
    worker.postMessage(bitmap, [bitmap]);
    return nextAnswer();
  };
});
