import assert from 'node:assert/strict';
import { test } from 'node:test';
import ts from 'typescript';
import { glslTransformer } from '../../scripts/minify-glsl.js';
import { revisionOfSources } from '../../scripts/shader-revision.js';
import { REVISION } from '../../warmup/glsl/revision.ts';
import { shaderText } from '../../warmup/glsl/text.ts';

/** The value of an expression once it has been through the build. */
function built(expression) {
  const { outputText } = ts.transpileModule(`return ${expression}`, {
    compilerOptions: { target: 'ES2022' },
    transformers: { before: [glslTransformer] },
  });
  return new Function(outputText)();
}

test('the revision is that of the sources', () => {
  assert.equal(REVISION, revisionOfSources(), 'Run `npm run renew-shaders`.');
});

for (const [what, expression, expected] of [
  ['drops comments and spaces', 'glsl`\n // It is one.\n int a = /* so */ 1;\n`', ' int a=1;'],
  ['keeps signs apart', 'glsl`a - -b + +c - ${"-d"};`', 'a- -b+ +c- -d;'],
  ['keeps words apart at a hole', 'glsl`in ${"vec2"} ${"x"}Uv ;`', 'in vec2 xUv;'],
  ['reaches nested templates', 'glsl`f( ${glsl`a , b`} , ${`c , d`} )`', 'f(a,b,c , d)'],
  [
    'gives a directive its own line',
    'glsl`#version 300 es\n f ( );\n  #define A (${1}) // one\n g ( );`',
    '#version 300 es\n f();\n#define A (1)\n g();',
  ],
]) {
  test(`the build ${what}`, () => assert.equal(built(expression), expected));
}

test('the build refuses a hole in a comment', () => {
  assert.throws(() => built('glsl`// ${1}`'), /comment holds/);
});

test('a text is written once for each set of dependencies', () => {
  const written = [];
  const text = shaderText((rank) => (written.push(rank), `rank ${rank}`));
  assert.deepEqual(
    [3, 4, 3].map((rank) => text(rank)),
    ['rank 3', 'rank 4', 'rank 3'],
  );
  assert.deepEqual(written, [3, 4]);
});
