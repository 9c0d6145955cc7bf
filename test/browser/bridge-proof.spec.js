import { freshBackend, onCpu } from '../support/backend.js';
import { registerBackend } from '../support/backends.js';
import { seeds } from '../support/chains.js';
import { prove, recordCalls } from '../support/proof.js';

describe("the bridge's table", () => {
  let calls;
  beforeAll(async () => {
    await registerBackend('wasm');
    await freshBackend({ WEBGL_CPU_FORWARD: false });
    calls = await recordCalls(seeds(__karma__.config.seeds ?? 12));
  });

  for (const kind of ['wasm', 'cpu']) {
    it(`lets ${kind} answer only as WebGL does, and has no entry that is untested`, async () => {
      const { faults, untested } = await onCpu(() => prove(kind, calls));
      expect(untested).toEqual([]);
      for (const { text } of faults) fail(text.slice(0, 400));
    });
  }
});
