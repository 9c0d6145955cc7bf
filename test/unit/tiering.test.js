// The rule for specialising, as tables of frames and build times.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Tiering } from '../../warmup/build/tiering.ts';
import { random } from '../support/corpus.js';

const op = (name, work = 1, wasBuiltBefore = false) => ({ name, work, wasBuiltBefore });
const tieringWith = (missMs) => new Tiering({ missMs }, (it) => it.wasBuiltBefore);

/** Plays frames of `[ops, waitMs]`, and gives the frame, counted from 1, after which each op earned its program. */
function play(tiering, frames) {
  const earnedAt = {};
  frames.forEach(([ops, waitMs], index) => {
    for (const it of ops) tiering.drew(it.work, it.name in earnedAt ? undefined : it);
    for (const { name } of tiering.frameEnded(waitMs)) earnedAt[name] = index + 1;
  });
  return earnedAt;
}

const times = (count, frame) => Array.from({ length: count }, (_, index) => frame(index));
const [heavy, light] = [op('heavy', 3), op('light', 1)];

// A wait of 48 ms loses 20: half of what is left after the round trip. An op's first frame does not count.
for (const [what, missMs, frames, expected] of [
  ['a quick GPU', 40, times(100_000, () => [[heavy], 8]), {}],
  ['a slow GPU', 100, times(50, () => [[heavy], 48]), { heavy: 6 }],
  ['a slow GPU with slower links', 600, times(50, () => [[heavy], 48]), { heavy: 31 }],
  ['two ops, by their work', 150, times(50, () => [[light, heavy], 48]), { heavy: 11, light: 31 }],
  [
    'an op that a frame draws three times',
    150,
    times(11, () => [[light, light, light, op('x')], 48]),
    { light: 11 },
  ],
  ['one stall in every other frame', 40, times(99, (n) => [[heavy], n % 2 ? 5000 : 1]), {}],
  ['shapes that never come again', 40, times(500, (n) => [[op(`shape ${n}`)], 5000]), {}],
]) {
  test(`what earns a program: ${what}`, () => {
    assert.deepEqual(play(tieringWith(missMs), frames), expected);
  });
}

test('70 sizes of equal cost, in turn, earn their programs as one size does', () => {
  const sizes = times(70, (n) => op(`size ${n}`));
  const earnedAt = play(
    tieringWith(100),
    times(70 * 6, (n) => [[sizes[n % 70]], 48]),
  );
  assert.deepEqual(
    Object.values(earnedAt),
    times(70, (n) => 70 * 5 + n + 1),
  );
});

test('shapes that come and go before they have lost the price get no program', () => {
  const shapes = times(20, (n) => op(`shape ${n}`));
  const frames = times(20 * 5, (n) => [[shapes[Math.floor(n / 5)]], 48]);
  assert.deepEqual(play(tieringWith(100), frames), {});
});

test('ops that earn together come heaviest first', () => {
  const tiering = tieringWith(20);
  assert.deepEqual(
    Object.keys(
      play(
        tiering,
        times(2, () => [[light, heavy], 1000]),
      ),
    ),
    ['heavy', 'light'],
  );
});

for (const [what, builds, expected] of [
  ['one slow build', [1000], 100],
  ['two slow builds', [600, 620], 600],
  ['a task of 1 s in the app, among quick builds', [40, 1040, 42, 41], 42],
  ['cache hits', [3, 4, 2, 5, 3, 4], undefined],
]) {
  test(`the price of a miss after ${what}`, () => {
    const prices = {};
    const tiering = new Tiering(prices, () => false);
    for (const ms of builds) tiering.built(ms, false);
    assert.equal(prices.missMs, expected);
  });
}

test('a build is a hit if it is very quick, or if it is a repeat that took under a third of a miss', () => {
  const isHit = (ms, wasBuiltBefore) => tieringWith(300).built(ms, wasBuiltBefore);
  assert.deepEqual(
    [isHit(5, false), isHit(60, false), isHit(60, true), isHit(120, true)],
    [true, false, true, false],
  );
});

test('a program that may be cached earns at the price of a hit, until a miss, and again after a hit', () => {
  const tiering = tieringWith(200);
  const framesUntilEarned = () => {
    const known = op('known', 1, true);
    return play(
      tiering,
      times(20, () => [[known], 48]),
    ).known;
  };
  const after = (ms) => (tiering.built(ms, true), framesUntilEarned());
  assert.deepEqual([after(4), after(200), after(4)], [2, 11, 2]);
});

test('not even a cache hit is built where nothing is lost', () => {
  const known = op('known', 1, true);
  assert.deepEqual(
    play(
      tieringWith(200),
      times(1000, () => [[known], 3]),
    ),
    {},
  );
});

test('no op is ever given more building than it has lost', () => {
  for (let seed = 0; seed < 50; seed++) {
    const next = random(seed);
    const missMs = 20 + 600 * next();
    const all = times(8, (n) => op(`op ${n}`, 1 + 100 * next()));
    const frames = times(400, () => [all.filter(() => next() < 0.7), 200 * next() ** 2]);
    for (const [name, frame] of Object.entries(play(tieringWith(missMs), frames))) {
      const lostIn = ([ops, waitMs]) => {
        const total = ops.reduce((sum, { work }) => sum + work, 0);
        return (waitMs / 2) * (ops.find((it) => it.name === name)?.work / total || 0);
      };
      const lostMs = frames.slice(0, frame).reduce((sum, each) => sum + lostIn(each), 0);
      assert.ok(lostMs >= missMs, `seed ${seed}, ${name}`);
    }
  }
});
