// The specialiser, the tiering and the builder together, on a compiler whose builds take a set time.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import '../support/clock.js';
import { Builder } from '../../warmup/build/builder.ts';
import { Tiering } from '../../warmup/build/tiering.ts';
import { maxSpecialisedOn } from '../../warmup/webgl/driver.ts';
import { Specialisation } from '../../warmup/webgl/specialisation.ts';
import { Specialiser } from '../../warmup/webgl/specialiser.ts';

const clock = globalThis[Symbol.for('tfjs-warmup.clock')];
const turn = () => new Promise((resolve) => setTimeout(resolve, 0));

let builder;
afterEach(() => builder?.close());

/** `buildMs` gives a program's time by its text. `known` are the texts that the device has built before. */
function setUp({ buildMs = () => 100, known = [], renderer = '' } = {}) {
  builder?.close();
  const live = new Set();
  const failures = [];
  const programs = {
    isBuilt: ({ source }) => live.has(source),
    delete: (source) => live.delete(source),
    startLink() {},
    checker: { hasPassed: ({ source }) => known.includes(source) },
  };
  const tiering = new Tiering({}, programs.checker.hasPassed);
  const compiler = {
    isDone: programs.isBuilt,
    async step([variant], _, onResults) {
      const ms = buildMs(variant.source);
      live.add(variant.source);
      clock.pass(ms);
      onResults();
      return tiering.built(ms, programs.checker.hasPassed(variant)) ? 0 : ms;
    },
  };
  builder = new Builder(compiler, { failed: (cause) => failures.push(cause) });
  const driver = { maxSpecialised: maxSpecialisedOn(renderer) };
  const specialiser = new Specialiser(builder, programs, driver, tiering);

  /** Gives how many programs were built after each frame. */
  async function loop(count, ops, waitMs) {
    const built = [];
    while (built.length < count) {
      const { size } = live;
      builder.noteDraw();
      for (const op of ops) specialiser.programFor({ op }, true);
      await null;
      clock.pass(waitMs);
      specialiser.endFrame(waitMs);
      await turn();
      built.push(live.size - size);
    }
    return built;
  }
  async function idle() {
    for (let count = 0; count < 5; count++) await turn().then(() => clock.pass(300));
  }
  return { specialiser, live, failures, loop, idle };
}

function opsOf(name, texels) {
  return texels.map((count, index) => {
    const general = { name, text: name + index, turns: () => 0, uniformsOf: () => [] };
    const op = new Specialisation(general, { integers: [], formats: [], sides: [[count, 1]] }, []);
    assert.equal(op.source, name + index);
    return op;
  });
}
const equalOps = (count, name = 'op') => opsOf(name, Array(count).fill(1));
const sourcesOf = (ops) => ops.map(({ source }) => source);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

test('the list is built in order of urgency, whatever the order of the wishes', async () => {
  const { live, idle } = setUp();
  for (const urgency of ['earned', 'expected', 'needed']) {
    builder.wish(urgency, [{ source: urgency }]);
  }
  builder.need({ source: 'drawn' });
  await idle();
  assert.deepEqual([...live], ['drawn', 'needed', 'expected', 'earned']);
});

test('the builder outlives a step that throws, and whoever waits hears of it', async () => {
  const error = new Error('No memory.');
  const buildMs = (source) => (source === 'bad' ? assert.fail(error) : 1);
  const { live, failures } = setUp({ buildMs });
  await builder.wish('needed', [{ source: 'bad' }]).done;
  await builder.wish('needed', [{ source: 'good' }]).done;
  assert.deepEqual([failures, [...live]], [[error], ['good']]);
});

test('on a quick GPU nothing is built, in a loop or when idle', async () => {
  const { specialiser, live, loop, idle } = setUp();
  await loop(300, equalOps(5), 6);
  await idle();
  assert.deepEqual([live.size, specialiser.share], [0, 0]);
});

test('on a slow GPU the heaviest op comes first, and all follow', async () => {
  const { specialiser, live, loop } = setUp();
  await loop(60, opsOf('op', [5000, 20_000, 10_000]), 100);
  assert.deepEqual([[...live], specialiser.share], [['op1', 'op2', 'op0'], 1]);
});

test('misses come one at a time, and the app then runs for as long as the build took', async () => {
  const built = await setUp({ buildMs: () => 200 }).loop(200, equalOps(10), 50);
  const frames = built.flatMap((count, frame) => (count ? [frame] : []));
  assert.deepEqual([Math.max(...built), sum(built)], [1, 10]);
  assert.ok(frames.slice(1).every((frame, index) => frame - frames[index] >= 4));
});

test('one task of 1 s during a build does not stop the rest', async () => {
  const { live, loop } = setUp({ buildMs: (source) => (source === 'op0' ? 1100 : 100) });
  await loop(60, equalOps(5), 100);
  assert.equal(live.size, 5);
});

test('expected hits go in a row between two frames, and the first miss ends that', async () => {
  const ops = equalOps(16);
  const buildMs = (source) => (/op[0-2]$/.test(source) ? 2 : 200);
  const built = await setUp({ buildMs, known: sourcesOf(ops) }).loop(10, ops, 50);
  assert.deepEqual(built, [0, 4, 0, 0, 0, 0, 0, 0, 0, 0]);
});

test('what was earned is not built once the app has stopped drawing it', async () => {
  const { live, loop, idle } = setUp();
  const ops = equalOps(10);
  while (!live.size) await loop(1, ops, 100);
  await idle();
  assert.equal(live.size, 1);
});

test('a request is built at once, and ends when it is no longer wanted', async () => {
  const { specialiser, live, loop } = setUp();
  const ops = equalOps(10);
  await loop(1, ops, 1);
  assert.equal(await specialiser.request(ops, () => live.size < 4), 4);
  assert.equal(await specialiser.request(ops), 10);
});

test("the last visit's programs are built in idle time until the first miss, also for a second model", async () => {
  const [first, second] = ['first', 'second'].map((name) => equalOps(5, name));
  const buildMs = (source) => (source === 'second2' ? 200 : 2);
  const { specialiser, live, loop } = setUp({ buildMs, known: sourcesOf([...first, ...second]) });
  specialiser.opsOf = (ops) => ops;
  await specialiser.recall(first);
  await loop(3, first, 1);
  builder.assumeIdle();
  await specialiser.recall(second);
  assert.deepEqual([...live], sourcesOf([...first, ...second.slice(0, 3)]));
});

test('at the limit, only programs that have long been unused give way', async () => {
  const { live, loop } = setUp({ buildMs: () => 1, renderer: 'Apple GPU' });
  const [first, second] = ['first', 'second'].map((name) => equalOps(60, name));
  const counts = () =>
    [/first/, /second/].map((it) => [...live].filter((text) => it.test(text)).length);
  await loop(80, first, 200);
  await loop(200, second, 200);
  assert.deepEqual(counts(), [48, 0]);
  await loop(60, second, 200);
  assert.deepEqual(counts(), [0, 48]);
});

test("on Metal, a frame's programs fit in ANGLE's cache of pipelines", async () => {
  const limits = {
    'Apple GPU': 48,
    'ANGLE (AMD, ANGLE Metal Renderer: AMD Radeon Pro 555)': 48,
    Mali: 256,
  };
  for (const [renderer, limit] of Object.entries(limits)) {
    assert.equal(await setUp({ renderer }).specialiser.request(equalOps(300)), limit);
  }
});

test("a pipeline's share is that of its whole frame, and not of its last, trivial read", async () => {
  const { specialiser, loop } = setUp();
  const [model, trivial] = opsOf('op', [100_000, 1]);
  await specialiser.request([model]);
  for (let frame = 0; frame < 2; frame++) for (const op of [model, trivial]) await loop(1, [op], 1);
  assert.ok(specialiser.share > 0.99 && specialiser.share < 1);
});
