import { nodeResolve } from '@rollup/plugin-node-resolve';
import terser from '@rollup/plugin-terser';
import typescript from '@rollup/plugin-typescript';
import type { Plugin, RollupOptions } from 'rollup';
import { glConstantsTransformer } from './scripts/inline-gl-constants.js';
import { glslTransformer } from './scripts/minify-glsl.js';

const external = [/^node:/, 'idb-keyval', 'puppeteer-core'];

/** Gives the CommonJS build the declarations of the ES build, under a package type of its own. */
function commonJsTypes(): Plugin {
  const declarations = new Map<string, string | Uint8Array>();
  return {
    name: 'commonjs-types',
    generateBundle({ format }, bundle) {
      for (const [fileName, file] of Object.entries(bundle)) {
        if (file.type === 'asset' && fileName.endsWith('.d.ts')) {
          declarations.set(fileName, file.source);
        }
      }
      if (format !== 'cjs') return;
      declarations.set('package.json', '{ "type": "commonjs", "sideEffects": false }\n');
      for (const [fileName, source] of declarations) {
        this.emitFile({ type: 'asset', fileName, source });
      }
    },
  };
}

const types = commonJsTypes();
const modules = { preserveModules: true, sourcemap: true };
// These are the settings with which size.test.js measures.
const minified = { sourcemap: true, plugins: [terser({ compress: { passes: 2 } })] };
const library = (folder: string, extension: string): string[] =>
  ['index', 'sw', 'measure', 'bridge'].map((entry) => `${folder}/${entry}.${extension}`);

// The later builds start from the first one's output, so that TypeScript runs once.
const builds: RollupOptions[] = [
  {
    input: [...library('src', 'ts'), 'src/global.ts', 'src/cli.ts'],
    external,
    treeshake: false,
    onLog: (level, log, print) => print(log.code === 'MISSING_EXPORT' ? 'error' : level, log),
    plugins: [
      typescript({
        declaration: true,
        outDir: 'dist/esm',
        noEmitOnError: true,
        transformers: { before: [glConstantsTransformer, glslTransformer] },
      }),
      types,
    ],
    output: { ...modules, dir: 'dist/esm', format: 'es' },
  },
  {
    input: library('dist/esm/src', 'js'),
    external,
    plugins: [types],
    output: { ...modules, dir: 'dist/cjs', format: 'cjs' },
  },
  {
    input: 'dist/esm/src/global.js',
    plugins: [nodeResolve()],
    output: { ...minified, file: 'dist/tfjs-warmup.min.js', format: 'iife', name: 'tfWarmup' },
  },
  {
    input: 'dist/esm/src/sw.js',
    plugins: [nodeResolve()],
    output: [
      { ...minified, file: 'dist/tfjs-warmup-sw.min.js', format: 'iife', name: 'tfWarmupSw' },
      // A service worker has no import map, so its module holds its one dependency.
      { ...minified, file: 'dist/tfjs-warmup-sw.min.mjs', format: 'es' },
    ],
  },
];

export default builds;
