// The entry point of `measure` and `tune`, a bundle of its own so that other apps need not load it.

export {
  measure,
  type FirstInference,
  type Measurement,
  type MeasureOptions,
} from './measure/measure.js';
export { tune, type TuneOptions, type TuneResult } from './measure/tune.js';
export type { Candidate } from './measure/candidates.js';
