export {
  measure,
  type FirstInference,
  type Measurement,
  type MeasureOptions,
} from './measure/measure.js';
export { tune, type Candidate, type TuneOptions, type TuneResult } from './measure/tune.js';
