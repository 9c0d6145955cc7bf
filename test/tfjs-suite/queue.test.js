import assert from 'node:assert/strict';
import { test } from 'node:test';
import { summaryOf, withSuite } from './suite.js';

test("chromium: TF.js's own specs", (t) =>
  withSuite('chromium', async (run) => {
    await t.test('pass through the queue and our shaders wherever they pass on stock', async () => {
      const result = await run({ mode: 'queue' });
      t.diagnostic(summaryOf(result));
      assert.deepEqual(result.problems, []);
      // A broken set-up would fail on stock too, and so raise no problem.
      assert.ok(result.specs.length > 4000 && result.failOnStock.length < 30, summaryOf(result));
    });

    await t.test('fail once a fault is planted in our shaders', async () => {
      const options = { mode: 'queue', grep: '^sigmoid ' };
      assert.deepEqual((await run(options)).problems, []);
      const { problems } = await run({ ...options, plantFault: true });
      assert.notEqual(problems.length, 0);
      for (const problem of problems) assert.match(problem, /^Fails only with the library/);
    });
  }));
