import { cellTable, everyCell, ratioTable } from './compare.js';

export const ABOUT =
  'A first visit on WebGPU, in Chromium on SwiftShader, timed from model loaded. The baseline `compile-only` is ' +
  '`WEBGPU_ENGINE_COMPILE_ONLY`.';

export const cells = (choice) =>
  everyCell({ ...choice, browsers: ['swiftshader'] }, ['plain', 'compile-only', 'warmup']);

export const measure = ({ model, method }, visit) =>
  visit('visit', 'run', model, method, { backend: 'webgpu' });

export const report = (rows) => [ratioTable(rows)];

export const details = (rows) =>
  cellTable(rows, { programs: 'Pipelines', firstPrograms: 'In first', same: 'Same bits' });
