// TF.js's own program classes, which its packages do not export, loaded in Node.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';

const require = createRequire(import.meta.url);

/** The names under which the supported versions of `@tensorflow/tfjs` are installed here. */
export const INSTALLED = ['tfjs-3', 'tfjs-4.1', '@tensorflow/tfjs'];

/** The folder of the WebGL backend that belongs to an installed `@tensorflow/tfjs`. */
export function backendFolder(name) {
  const from = createRequire(require.resolve(`${name}/package.json`));
  return dirname(from.resolve('@tensorflow/tfjs-backend-webgl/package.json'));
}

/** Gives the classes in a backend's folder, or in that of tfjs-core 1, by their names less `Program`. */
export async function programClasses(folder) {
  const isCore = existsSync(join(folder, 'dist/backends/webgl'));
  const dist = isCore ? 'dist/backends/webgl' : 'dist';
  const files = readdirSync(join(folder, dist), { recursive: true }).filter((file) =>
    /_gpu(_depthwise)?\.js$/.test(file),
  );
  const contents = `export * from '${isCore ? './dist/index.js' : '@tensorflow/tfjs-core'}';
    import './${dist}/flags_webgl.js';
    ${files.map((file) => `export * from ${JSON.stringify(`./${dist}/${file}`)};`).join('\n')}`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: folder },
    nodePaths: require.resolve.paths('esbuild'),
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    ignoreAnnotations: true,
    external: ['node-fetch'],
    logLevel: 'error',
  });
  // Each version needs an engine of its own, and finds it on the global object.
  const module = {};
  new Function('module', 'require', 'global', outputFiles[0].text)(module, require, {});
  const { env, ...exported } = module.exports;
  env().set('WEBGL_VERSION', 2);
  const classes = Object.entries(exported).filter(([name]) => name.endsWith('Program'));
  return Object.fromEntries(classes.map(([name, value]) => [name.slice(0, -7), value]));
}

/** The names of the classes that one of our kernels stands for: its own, and its packed twin's. */
export function classNamesOf(kernel, kernels, classes) {
  const twin = `${kernel.name}Packed`;
  const names = [kernel.name, ...(kernels.some(({ name }) => name === twin) ? [] : [twin])];
  return names.filter((name) => name in classes);
}

/** The snippets in the file of one of TF.js's element-wise kernels, with its NaN check pasted in. */
export function packedSnippets(folder, kernel) {
  const read = (file) => readFileSync(join(folder, 'dist', file), 'utf8');
  const [, paste] = /const CHECK_NAN_\w+ = `([^`]*)`/.exec(read('binaryop_packed_gpu.js'));
  const code = read(`kernels/${kernel}.js`).replace(/`\s*\+\s*CHECK_NAN_\w+\s*\+\s*`/g, paste);
  return [...code.matchAll(/const \w+ = ([`'])([^]*?)\1/g)].map(([, , snippet]) => snippet);
}
