import { loadSegmenter } from '../background/segmenter.js';

const fail = ({ message }) => postMessage({ error: message });

loadSegmenter((progress) => postMessage({ progress })).then((segment) => {
  onmessage = ({ data: bitmap }) => segment(bitmap).then((mask) => postMessage({ mask }), fail);
  postMessage({ isReady: true });
}, fail);
