// The page's part: it films, and draws each frame through its mask.

/** Of the model's input. */
export const SIDE = 256;

async function openCamera() {
  const video = Object.assign(document.createElement('video'), { muted: true, playsInline: true });
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
  await video.play();
  return video;
}

/** `load(onProgress)` gives a function from an `ImageBitmap` to the `ImageData` of its mask. */
export async function runEffect(load) {
  const [canvas, bar, output] = ['canvas', 'progress', 'output'].map((tag) =>
    document.querySelector(tag),
  );
  const context = canvas.getContext('2d');
  const warm = async () => {
    const segment = await load((fraction) => (bar.value = fraction));
    output.textContent = 'Waiting for the camera…';
    return segment;
  };
  try {
    // The shaders compile while the user reads the permission prompt.
    const [segment, video] = await Promise.all([warm(), openCamera()]);
    for (let frames = 1; video.srcObject.active; frames++) {
      const frame = await createImageBitmap(video);
      const small = await createImageBitmap(frame, { resizeWidth: SIDE, resizeHeight: SIDE });
      const mask = await createImageBitmap(await segment(small));
      for (const [image, operation] of [
        [mask, 'copy'],
        [frame, 'source-in'],
      ]) {
        context.globalCompositeOperation = operation;
        context.drawImage(image, 0, 0, canvas.width, canvas.height);
        image.close();
      }
      output.textContent = `Ready: frame ${frames}`;
      await new Promise(requestAnimationFrame);
    }
  } catch (error) {
    output.textContent = `Failed: ${error.message}`;
  }
}
