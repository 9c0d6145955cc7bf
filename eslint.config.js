import { relative, resolve, sep } from 'node:path';
import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

/** From the top down. Each may import only from those below it. `warmup` is the files directly in it. */
const LAYERS = [
  'src',
  'cache',
  ...['run', 'session', 'owner', 'tfjs', 'webgpu', 'webgl', 'glsl'].map((name) => `warmup/${name}`),
  'warmup',
  'warmup/build',
  'warmup/util',
];

function layerOf(file) {
  const [top, folder, ...rest] = relative(import.meta.dirname, file).split(sep);
  return LAYERS.indexOf(top === 'warmup' && rest.length ? `${top}/${folder}` : top);
}

const downwards = {
  create: (context) => ({
    ':matches(ImportDeclaration, ImportExpression, ExportAllDeclaration, ExportNamedDeclaration)[source]'({
      source,
    }) {
      const report = (message) => context.report({ node: source, message });
      if (/^@tensorflow/.test(source.value)) {
        report('Importing TF.js registers things. Find its engine.');
      }
      if (!/^\./.test(source.value)) return;
      const [from, to] = [context.filename, resolve(context.filename, '..', source.value)].map(
        layerOf,
      );
      if (from < 0 || to < from) report(`Imports point down: ${LAYERS.join(' > ')}.`);
    },
  }),
};

/** Private members of TF.js, which only the adapter in warmup/tfjs may name. */
const PRIVATE = [
  '_refCount',
  '_tfengine',
  'activeScope',
  'backendInstance',
  'binaryCache',
  'executor',
  'flagRegistry',
  'gpgpu',
  'inboundNodes',
  'pendingBackendInit',
  'pipelineCache',
  'registry',
  'registryFactory',
  'runKernelFunc',
  'scopeStack',
  'states_',
  'tensorInfo',
  'tensorMap',
  'texData',
].join('|');

/** Built-in GLSL functions that go wrong on some platform. prelude.ts says how. */
const GLSL = Object.entries({ mix: 'choose', isnan: 'hasNanBits', isinf: 'a comparison' }).map(
  ([name, instead]) => ({
    selector: `:matches(TemplateElement[value.raw=/\\b${name}\\s*\\(/], Literal[value=/(?<!#define )\\b${name}\\s*\\(/]:not([regex]))`,
    message: `In GLSL, use ${instead} and not ${name}.`,
  }),
);

export default typescript.config(
  { ignores: ['dist', '.cache', 'demo-site'] },
  js.configs.recommended,
  { rules: { curly: ['error', 'multi-line'] } },
  {
    files: ['**/*.{js,cjs}'],
    languageOptions: {
      globals: {
        ...globals.browser,
        ...globals.node,
        ...globals.jasmine,
        ...globals.serviceworker,
        ...globals.webextensions,
        ...Object.fromEntries(
          ['tf', 'tfWarmup', 'tfWarmupSw', 'nsfwjs', '_tfengine', '__karma__'].map((name) => [
            name,
            'readonly',
          ]),
        ),
      },
    },
  },
  {
    files: ['**/*.ts'],
    extends: [typescript.configs.recommended],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  {
    files: ['{src,warmup,cache}/**/*.ts'],
    ignores: ['warmup/tfjs/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        ...GLSL,
        {
          selector: `:matches(MemberExpression[property.name=/^(${PRIVATE})$/], ObjectPattern > Property[key.name=/^(${PRIVATE})$/])`,
          message: "TF.js's private members belong in warmup/tfjs.",
        },
      ],
    },
  },
  {
    files: ['{src,warmup,cache}/**/*.ts'],
    plugins: { layers: { rules: { downwards } } },
    rules: { 'layers/downwards': 'error' },
  },
);
