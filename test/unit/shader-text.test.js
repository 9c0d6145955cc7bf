import assert from 'node:assert/strict';
import { test } from 'node:test';
import ts from 'typescript';
import { glslTransformer } from '../../scripts/minify-glsl.js';
import { revisionOfSources } from '../../scripts/shader-revision.js';
import { withExits } from '../../warmup/glsl/loops.ts';
import { withPrelude } from '../../warmup/glsl/prelude.ts';
import { REVISION } from '../../warmup/glsl/revision.ts';
import { specialise } from '../../warmup/glsl/specialise.ts';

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

test('a specialised text has constants for all but its floats, and no short loop', () => {
  const text = `// tfjs-warmup
uniform sampler2D x;uniform int turns;uniform bvec2 on;uniform float NAN;
void main(){f(textureSize(x,0));for(int i=0;i<turns;i++){if(on.x){g(i);}}}`;
  const uniforms = Object.entries({ x: 0, turns: 2, on: [1, 0] }).map(([k, v]) => [k, '', v]);
  assert.equal(
    specialise(text, uniforms, [[5, 7]]),
    `// tfjs-warmup specialised
uniform sampler2D x;const int turns=int(2);const bvec2 on=bvec2(1,0);uniform float NAN;
void main(){f(ivec2(5,7));{const int n=0;{int i=2*n+0;if(on.x){g(i);}}{int i=2*n+1;if(on.x){g(i);}}}}`,
  );
});

test('a loop ends at its bottom, in a general text and after unrolling', () => {
  const text = withExits('for(int i=0;i<a;i++){for(int j=0;j<b;j++){f();}g();}');
  const outer = (inner) => `for(int i=0;i<a;i++){${inner}g();if(i+1==a)break;}`;
  assert.equal(text, outer('for(int j=0;j<b;j++){f();if(j+1==b)break;}'));
  assert.equal(
    specialise(text, [['b', '', 10]], []),
    outer('for(int n=0;n<5;n++){{int j=2*n+0;f();}{int j=2*n+1;f();}if(n+1==5)break;}'),
  );
});

test('a whole shader has those exits', () => {
  const write = () => 'void main(){for(int i=0;i<a;i++){f();}}';
  assert.match(withPrelude({ family: 'any', write }), /f\(\);if\(i\+1==a\)break;/);
});

test('loops that call each other are unrolled into a bounded number of copies', () => {
  const text = `void f(){for(int i=0;i<a;i++){for(int j=0;j<b;j++){read();}}}
void main(){for(int k=0;k<c;k++){f();}}`;
  for (let sizes = 0; sizes < 1000; sizes++) {
    const uniforms = [...`${sizes}`.padStart(3, 0)].map((turns, i) => ['abc'[i], '', +turns]);
    const copies = (call) => specialise(text, uniforms, []).split(call).length - 1;
    assert.ok(copies('read();') * copies('f();') <= 9, `${uniforms}`);
  }
});
