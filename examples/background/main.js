import { runEffect } from './effect.js';
import { loadSegmenter } from './segmenter.js';

runEffect(loadSegmenter);
