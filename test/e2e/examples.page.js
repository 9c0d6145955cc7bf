// What examples.test.js does inside an example's page.
import { countPrograms } from '../support/spy.js';

const outputText = () => document.querySelector('output').textContent;
const nextChange = () =>
  new Promise((resolve) => {
    const observer = new MutationObserver(() => resolve(observer.disconnect()));
    const everything = { subtree: true, childList: true, characterData: true, attributes: true };
    observer.observe(document.body, everything);
  });

/** Grants the page a camera that films a part of a photo, for as long as `work` runs. */
async function filming(name, part, work) {
  const photo = Object.assign(new Image(), { src: `/photos/${name}` });
  await photo.decode();
  const canvas = Object.assign(document.createElement('canvas'), { width: 352, height: 288 });
  const context = canvas.getContext('2d');
  const film = () => context.drawImage(photo, ...part, 0, 0, 352, 288);
  film();
  const timer = setInterval(film, 50);
  window.grantCamera(canvas.captureStream());
  return work().finally(() => clearInterval(timer));
}

/** Counts the programs of the camera example's first frames. */
export const filmThreeFrames = () =>
  countPrograms(() =>
    filming('sample1.jpg', [0, 0, 1500, 1200], async () => {
      for (let frame = 0; frame < 3; frame++) await nextChange();
      return outputText();
    }),
  );

/** Describes the background example's first frame. `links` is counted by the test's own spy. */
export const filmFirstMask = () =>
  filming('sample3.jpg', [850, 100, 700, 570], async () => {
    const early = window.links;
    while (!/^(Ready|Failed)/.test(outputText())) await nextChange();
    const canvas = document.querySelector('canvas');
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const opaque = data.filter((value, index) => index % 4 === 3 && value > 127);
    const [text, progress] = [outputText(), document.querySelector('progress').value];
    return {
      text,
      progress,
      early,
      late: window.links - early,
      person: (4 * opaque.length) / data.length,
    };
  });

/** Clicks the page's button, and counts the programs linked until its output matches. */
export const clickUntil = (pattern) =>
  countPrograms(async () => {
    document.querySelector('button').click();
    while (!new RegExp(pattern).test(outputText())) await nextChange();
    return outputText();
  });

/** Mounts or unmounts the React example's classifier. */
export async function toggle() {
  const changed = nextChange();
  document.querySelector('input').click();
  await changed;
}

/** Unmounts as soon as the loaded model shows progress, and gives the tensors that it had by then. */
export async function mountUntilWarming() {
  await toggle();
  while (!(_tfengine.state.numTensors && document.querySelector('progress').value)) {
    await nextChange();
  }
  const { numTensors } = _tfengine.state;
  await toggle();
  return numTensors;
}

export const tensorsLeft = () => _tfengine.state.numTensors;
