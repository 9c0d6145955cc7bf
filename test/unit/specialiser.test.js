// Which ops get a specialised program, and when the builder has time for it.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import '../support/clock.js';
import { Builder } from '../../warmup/build/builder.ts';
import { maxSpecialisedOn } from '../../warmup/webgl/driver.ts';
import { Specialiser } from '../../warmup/webgl/specialiser.ts';

const clock = globalThis[Symbol.for('tfjs-warmup.clock')];
const turn = () => new Promise((resolve) => setTimeout(resolve, 2));

let builder;
afterEach(() => builder.close());

function setUp({ buildMs = 0, holdsUp = false, renderer = '' } = {}) {
  builder?.close();
  const live = new Set();
  const programs = { isBuilt: ({ source }) => live.has(source), delete: (it) => live.delete(it) };
  builder = new Builder({
    isDone: programs.isBuilt,
    async step([{ source }], _, onResults) {
      live.add(source);
      clock.pass(buildMs);
      onResults();
      return { built: 1, ms: buildMs, holdsUp };
    },
  });
  const specialiser = new Specialiser(builder, programs, {
    maxSpecialised: maxSpecialisedOn(renderer),
  });
  const frames = (count, ops, ms = 0) => {
    for (let frame = 0; frame < count; frame++) {
      for (const specialisation of ops) specialiser.ran({ specialisation });
      builder.pace.noteActivity();
      clock.pass(ms);
      specialiser.endFrame();
    }
  };
  /** Gives how many programs were built after each frame. */
  const loop = async (count, ops, ms) => {
    const built = [];
    while (built.length < count) {
      const { size } = live;
      frames(1, ops, ms);
      await turn();
      built.push(live.size - size);
    }
    return built;
  };
  const idle = async () => {
    for (let count = 0; count < 5; count++) await turn().then(() => clock.pass(300));
  };
  return { builder, live, frames, loop, idle };
}

const ops = (name, costs) =>
  costs.map((cost, index) => ({
    cost,
    source: name + index,
    isWritten: true,
    frames: 0,
    lastFrame: -1,
    recentWork: 0,
    get isFleeting() {
      return this.lastAt - this.firstAt < 1000;
    },
  }));
const equalOps = (count, name = 'op') => ops(name, Array(count).fill(1));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

test('the list is built in order of urgency, whatever the order of the wishes', async () => {
  async function orderOfBuilds(hasDrawn) {
    const { builder, live, idle } = setUp();
    for (const urgency of ['specialised', 'common', 'awaited', 'expected']) {
      builder.wish(urgency, [{ source: urgency }]);
    }
    if (hasDrawn) builder.need({ source: 'needed' });
    await turn();
    await idle();
    return [...live];
  }
  assert.deepEqual(await orderOfBuilds(false), ['awaited', 'expected', 'common', 'specialised']);
  // A draw shows better than a guess what the app needs.
  assert.deepEqual(await orderOfBuilds(true), ['needed', 'awaited', 'expected', 'specialised']);
});

test('the heaviest ops come first, and the last few percent of the work are left', async () => {
  const { live, frames, idle } = setUp();
  frames(3, ops('op', [10, 500, 1, 2000, 100]));
  await idle();
  assert.deepEqual([...live], ['op3', 'op1', 'op4']);
});

test('at the limit, only programs that have long been unused give way', async () => {
  const { live, frames, idle } = setUp();
  const [first, second] = ['first', 'second'].map((name) => equalOps(300, name));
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

test("on Metal, a frame's programs fit in ANGLE's cache of pipelines", async () => {
  for (const renderer of ['Apple GPU', 'ANGLE (AMD, ANGLE Metal Renderer: AMD Radeon Pro 555)']) {
    const { live, frames, idle } = setUp({ renderer });
    frames(3, equalOps(200));
    await idle();
    assert.equal(live.size, 48);
  }
});

test("under a loop, a batch takes about a frame's time", async () => {
  const built = await setUp({ buildMs: 30 }).loop(12, equalOps(100), 200);
  assert.deepEqual(built.slice(-5), Array(5).fill(6));
});

test('builds that are longer than a frame come one at a time, for half of the time', async () => {
  const built = (await setUp({ buildMs: 200 }).loop(120, equalOps(100), 20)).slice(-60);
  assert.deepEqual([Math.max(...built), sum(built)], [1, 6]);
});

test('builds that hold the app up for over 100 ms wait for it to be idle', async () => {
  const { live, loop, idle } = setUp({ buildMs: 300, holdsUp: true });
  assert.equal(sum(await loop(60, equalOps(20), 100)), 1);
  await idle();
  assert.equal(live.size, 20);
  assert.equal(sum(await setUp({ buildMs: 80, holdsUp: true }).loop(60, equalOps(20), 100)), 20);
});

test('shapes that live for half a second each get no program', async () => {
  const { live, loop } = setUp({ buildMs: 30 });
  for (let shape = 0; shape < 20; shape++) await loop(10, equalOps(3, `shape ${shape} `), 50);
  assert.equal(live.size, 0);
});

test('a slow first frame does not pay for a burst of builds', async () => {
  const { builder, frames, loop } = setUp({ buildMs: 50 });
  const planned = equalOps(40).map((op) => ({ ...op, isKnown: true, isFleeting: false }));
  frames(1, planned, 900);
  assert.ok(builder.pace.batch <= 1);
  const built = await loop(4, planned, 100);
  assert.ok(sum(built) > 0 && Math.max(...built) <= 3, `${built}`);
});
