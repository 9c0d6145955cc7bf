// Damaged manifests go through the parser and the rewriter of shaders. Each ends in a result or an error.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { parseManifest } from '../../cache/parse.ts';
import { withExits } from '../../warmup/glsl/loops.ts';
import { specialisationsOf } from '../../warmup/webgl/specialisation.ts';
import { random } from '../support/corpus.js';
import { withJunk } from '../support/damage.js';

const text = readFileSync(
  new URL('../../examples/service-worker/facemesh.warmup.json', import.meta.url),
  'utf8',
);
const DRIVER = { drawsFloat32: true, enlarges: true, maxSide: 16384, maxSpecialised: 8 };

/** A loop that never ends would not let a test's own timeout fire. */
const underTimeLimit = (work) => runInNewContext('work()', { work }, { timeout: 20_000 });

function damaged(source, next) {
  const at = Math.floor(next() * source.length);
  const loop = 'for(int i=0;i<turns;i++){';
  const ways = [
    () => source.slice(0, at),
    () => source.slice(0, at) + source.slice(at + 1 + 200 * next()),
    () => source.slice(0, at) + '{}'[+(next() < 0.5)] + source.slice(at),
    () => source.slice(0, at) + loop.repeat(1 + 3000 * next() ** 4) + source.slice(at),
    () => source + loop.repeat(2000) + '}'.repeat(2000),
  ];
  return ways[Math.floor(next() * ways.length)]();
}

test('a loop with no end is an error', () => {
  assert.throws(() => underTimeLimit(() => withExits('for(int i=0;i<n;i++){ x++;')), /no end/);
});

test('a damaged shader or recipe is left out or rewritten, and never throws', () => {
  let written = 0;
  underTimeLimit(() => {
    for (let seed = 0; seed < 200; seed++) {
      const next = random(seed);
      const { programs } = JSON.parse(text);
      for (const program of programs) {
        if (next() < 0.7) program.source = damaged(program.source, next);
        for (const { integers } of program.recipes) {
          integers[Math.floor(next() * integers.length)] = (next() * 2 ** 32) | 0;
        }
      }
      for (const op of specialisationsOf(programs, DRIVER)) written += op.source.length < 2 ** 22;
    }
  });
  assert.ok(written > 200);
});

test('a manifest with a value of another kind is refused by name, or reads the same twice', () => {
  const values = [null, -1, 0.5, '', 'x', [], {}, [[]], true, 2 ** 60];
  for (let seed = 0; seed < 300; seed++) {
    const json = withJunk(JSON.parse(text), values, seed);
    let manifest;
    try {
      manifest = parseManifest(json);
    } catch (error) {
      assert.equal(error.constructor, Error, `seed ${seed}: ${error.stack}`);
      continue;
    }
    assert.deepEqual(parseManifest(manifest), manifest);
  }
});
