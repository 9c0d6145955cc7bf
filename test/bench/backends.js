import { withProfile } from '../../scripts/launch.js';
import { CORPUS } from '../support/corpus.js';
import { table } from './table.js';

export const ABOUT =
  "Each backend's first inference without and with a warm-up, and its steady one.";

const BLOCKS = ['depthwise+bias+pointwise+bias', 'depthwise+pointwise+bias', 'conv+bias', 'fused'];

/** One browser is enough to rank backends. WebGPU runs only by name, and always on SwiftShader. */
export function cells({
  browsers: [first],
  models = [...Object.keys(CORPUS), ...BLOCKS],
  methods = ['webgl', 'wasm', 'cpu'],
}) {
  return models.flatMap((model) =>
    methods.map((backend) => ({
      browser: backend === 'webgpu' ? 'swiftshader' : first,
      model,
      backend,
    })),
  );
}

export async function measure({ browser, model, backend }, visit, { visitIn }) {
  const cold = await withProfile(browser, (profile) =>
    visitIn(profile)('backends', 'run', model, backend),
  );
  return {
    coldMs: cold.firstMs,
    ...(await visit('backends', 'run', model, backend, { priority: 'eager' })),
  };
}

export const report = (rows) => [
  table(
    rows.map((row) => ({ ...row, ratio: row.firstMs / row.steadyMs })),
    {
      model: 'Model',
      backend: 'Backend',
      coldMs: 'Cold',
      firstResultMs: 'Warm-up and first',
      firstMs: 'Warm',
      steadyMs: 'Steady',
      ratio: 'Warm / steady',
    },
  ),
];
