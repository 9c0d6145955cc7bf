import assert from 'node:assert/strict';
import { test } from 'node:test';
import { callInPage } from '../support/call-in-page.js';
import { differs } from '../support/expect.js';
import { OLD_APPS, oldAppFiles } from '../support/old-apps.js';
import { start } from './harness.js';

test("apps on TF.js 1 and 2 give stock's answers from 40% of its programs", async (t) => {
  const { site, profile } = await start(t, 'chromium', { files: await oldAppFiles() });
  const visit = async (...args) => {
    const page = await profile.open(`${site.url}/test/support/blank.html`);
    return callInPage(page, '/test/bench/old-apps.page.js', 'visit', ...args).finally(() =>
      page.close(),
    );
  };
  for (const name of OLD_APPS) {
    await t.test(name, async () => {
      const plain = await visit(name, 'plain');
      assert.ok(new Set(plain.answer).size > 4);
      for (const method of ['install', 'warmup']) {
        const { answer, programs, late, warnings } = await visit(name, method);
        assert.deepEqual([differs(answer, plain.answer, 1e-5), warnings], [undefined, []], method);
        assert.ok(programs <= 0.4 * plain.programs, `${method}: ${programs} of ${plain.programs}`);
        if (method === 'warmup') assert.equal(late, 0);
      }
    });
  }
});
