// Apps that never pause. Each gives a function that serves one frame.
import { infer, readAll, sample } from './corpus.js';

async function playingVideo() {
  const canvas = Object.assign(document.createElement('canvas'), { width: 320, height: 240 });
  const context = canvas.getContext('2d', { willReadFrequently: true });
  const paint = () => {
    context.fillStyle = `hsl(${performance.now() % 360} 60% 50%)`;
    context.fillRect(0, 0, 320, 240);
  };
  const timer = setInterval(paint, 33);
  const video = Object.assign(document.createElement('video'), { muted: true });
  video.srcObject = canvas.captureStream();
  paint();
  await video.play();
  return { video, close: () => (clearInterval(timer), video.pause()) };
}

export const LOOPS = {
  'a tight loop'(model, spec) {
    const input = sample(spec);
    return { frame: () => infer(model, input.clone()), close: () => input.dispose() };
  },

  async 'a video'(model, { shape, dtype = 'float32' }) {
    const { video, close } = await playingVideo();
    const predict = () =>
      model.predict(
        tf.browser.fromPixels(video).resizeBilinear(shape.slice(1, 3)).cast(dtype).expandDims(),
      );
    async function frame() {
      await readAll(tf.tidy(predict));
      await new Promise(requestAnimationFrame);
    }
    return { frame, close };
  },
};
