// What examples.test.js does inside an example's page.
import { countPrograms } from '../support/spy.js';

const outputText = () => document.querySelector('output').textContent;
const nextChange = () =>
  new Promise((resolve) => {
    const observer = new MutationObserver(() => resolve(observer.disconnect()));
    const everything = { subtree: true, childList: true, characterData: true, attributes: true };
    observer.observe(document.body, everything);
  });

/** Grants the page a camera that films a photo, and counts the programs of its first frames. */
export async function filmThreeFrames() {
  const photo = Object.assign(new Image(), { src: '/photos/sample1.jpg' });
  await photo.decode();
  const canvas = Object.assign(document.createElement('canvas'), { width: 352, height: 288 });
  const context = canvas.getContext('2d');
  const filming = setInterval(() => context.drawImage(photo, 0, 0, 352, 288), 50);
  return countPrograms(async () => {
    window.grantCamera(canvas.captureStream());
    for (let frame = 0; frame < 3; frame++) await nextChange();
    return outputText();
  }).finally(() => clearInterval(filming));
}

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
