import assert from 'node:assert/strict';
import { test } from 'node:test';
import '../support/clock.js';
import { Specialiser, Usage } from '../../warmup/webgl/specialiser.ts';

const clock = globalThis[Symbol.for('tfjs-warmup.clock')];

function setUp() {
  const live = new Set();
  const specialiser = new Specialiser({
    activity() {},
    build: async (source) => (live.add(source), { outcome: 'built', ms: 0 }),
    release: (source) => live.delete(source),
  });
  const frames = (count, usages) => {
    for (let frame = 0; frame < count; frame++) {
      for (const usage of usages) specialiser.ran(usage);
      specialiser.endFrame();
    }
  };
  const idle = async () => {
    for (let turn = 0; turn < 1000; turn++) {
      clock.pass(100);
      await new Promise(setImmediate);
    }
  };
  return { live, frames, idle };
}

const ops = (name, costs) => costs.map((cost, index) => new Usage(cost, () => [name + index, {}]));

test('the heaviest ops come first, and the last few percent of the work are left', async () => {
  const { live, frames, idle } = setUp();
  frames(3, ops('op', [10, 500, 1, 2000, 100]));
  await idle();
  assert.deepEqual([...live], ['op3', 'op1', 'op4']);
});

test('at the limit, only programs that have long been unused give way', async () => {
  const { live, frames, idle } = setUp();
  const [first, second] = ['first', 'second'].map((name) => ops(name, Array(300).fill(1)));
  frames(3, first);
  await idle();
  frames(200, second);
  await idle();
  const count = (name) => [...live].filter((source) => source.startsWith(name)).length;
  assert.deepEqual([count('first'), count('second')], [256, 0]);
  frames(100, second);
  await idle();
  assert.deepEqual([count('first'), count('second')], [0, 256]);
});
