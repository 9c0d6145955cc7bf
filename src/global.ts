export * from './index.js';
export * from './measure.js';
