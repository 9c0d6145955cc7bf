// Emulates the float32 arithmetic of GLSL's `divide`. A GPU rounds to nearest, or towards zero.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DIVIDE, MAX_INDEX, MAX_QUOTIENT, NEARLY_ONE } from '../../warmup/glsl/divide.ts';

const float = new Float32Array(1);
const bits = new Uint32Array(float.buffer);

/** Rounds a number that is not negative to the float32 on one side of it. */
const towards = (side) => (exact) => {
  float[0] = exact;
  if (Math.sign(exact - float[0]) === side) bits[0] += side;
  return float[0];
};

function* divisors() {
  for (let divisor = 1; divisor <= 2100; divisor++) yield divisor;
  for (let power = 12; power <= 30; power++) yield* [-1, 0, 1].map((near) => 2 ** power + near);
  for (let divisor = 2101; divisor < MAX_INDEX; divisor = Math.ceil(1.003 * divisor)) yield divisor;
}

test('the emulation is of the estimate that the shader makes', () => {
  assert.ok(DIVIDE.includes(`int(float(dividend) * (${NEARLY_ONE} / float(divisor)))`));
});

for (const [mode, round] of Object.entries({
  'to nearest': Math.fround,
  down: towards(-1),
})) {
  test(`rounding ${mode}, the estimate is never too high, and at most one too low`, () => {
    for (const divisor of divisors()) {
      // GLSL allows a division to be 2.5 units in the last place off.
      const exact = NEARLY_ONE / round(divisor);
      const ulp = 2 ** (Math.floor(Math.log2(exact)) - 23);
      const reciprocals = [towards(1)(exact - 2.5 * ulp), towards(-1)(exact + 2.5 * ulp)];
      const most = Math.min(MAX_QUOTIENT, Math.floor(MAX_INDEX / divisor));
      for (const quotient of [0, 1, most >> 1, Math.max(0, most - 1), most]) {
        for (const remainder of [0, divisor >> 1, divisor - 1]) {
          const dividend = quotient * divisor + remainder;
          if (dividend > MAX_INDEX) continue;
          // The product of two float32 values is exact in a double.
          for (const reciprocal of reciprocals) {
            const estimate = Math.trunc(round(round(dividend) * reciprocal));
            assert.ok(
              [0, 1].includes(quotient - estimate),
              `${dividend} / ${divisor}: ${estimate}`,
            );
          }
        }
      }
    }
  });
}
