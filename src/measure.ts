export {
  measure,
  type FirstInference,
  type Measurement,
  type MeasureOptions,
} from './measure/measure.js';
export { tune, type TuneOptions, type TuneResult } from './measure/tune.js';
export type { Candidate } from './measure/candidates.js';
