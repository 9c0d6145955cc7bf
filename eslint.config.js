import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

const forbid = (...patterns) => ({
  '@typescript-eslint/no-restricted-imports': ['error', { patterns }],
});
const TFJS = {
  group: ['@tensorflow/*'],
  message: 'Importing TF.js registers things. Find its engine.',
};
const SRC = { group: ['**/src/**'], message: 'Only src imports src.' };
const CACHE = [
  {
    regex: '/cache/(?!(manifest|hash|clock)\\.js)',
    message: 'warmup imports only hash, clock and the types of the manifest.',
  },
  { regex: '/cache/manifest\\.js', allowTypeImports: true },
];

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
  { files: ['src/**'], rules: forbid(TFJS) },
  { files: ['warmup/**'], rules: forbid(TFJS, SRC, ...CACHE) },
  {
    files: ['warmup/{webgl,webgpu,glsl,util}/**'],
    rules: forbid(TFJS, SRC, ...CACHE, {
      group: ['**/tfjs/**'],
      message: 'This layer lies below the adapter, and knows no TF.js.',
    }),
  },
  {
    files: ['cache/**'],
    rules: forbid(TFJS, SRC, { group: ['**/warmup/**'], message: 'cache stands alone.' }),
  },
);
