// A bundler lays modules out in the order of their imports, and gzip finds repeats only within 32 kB.
// So the main entry first imports these, which puts alike code together. Any order is correct.
const FIRST = [
  'glsl/known-classes',
  'glsl/kernels/unpacked',
  'glsl/kernels/elementwise',
  'glsl/fused',
  'glsl/kernels/one-hot',
  'glsl/kernels/rearrange',
  'glsl/kernels',
  'glsl/probe-cases',
  'glsl/prelude',
  'webgl/state',
  'webgl/plan',
  'build/rate',
  'session/recording',
  'util/lru',
  'calls',
  'util/hook',
  'glsl/recognise',
  'webgl/program',
  'session/pacer',
  'webgl/gpu',
  'tfjs/webgl/stand-in-gpgpu',
  'tfjs/pinned-backend',
  'run/placement',
  'run/dry-run',
  'tfjs/webgl/programs',
];

/** A Rollup plugin. */
export const alikeTogether = {
  name: 'alike-together',
  banner: ({ name }) =>
    name === 'src/index' ? FIRST.map((path) => `import '../warmup/${path}.js';`).join('\n') : '',
};
