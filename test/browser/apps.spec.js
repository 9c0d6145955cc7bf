// What real apps and their frameworks do to us.
import { isolateSpecs, onCpu, onStock } from '../support/backend.js';
import { readAll, sample } from '../support/corpus.js';
import { codesOf, expectCode, expectSame } from '../support/expect.js';
import { node, graph, placeholder } from '../support/models.js';
import { skippableClock, turns } from '../support/wait.js';

const { install, stats, warmup } = tfWarmup;
const square = () => sample({ shape: [32, 32] });

describe('in an app', () => {
  isolateSpecs();

  it('install() alone warns once of a blocking read', async () => {
    const onWarning = jasmine.createSpy();
    install({ onWarning });
    for (const op of [tf.sin, tf.cos]) op(square()).dataSync();
    await turns();
    expect(onWarning.calls.allArgs().map(([{ code }]) => code)).toEqual(['SYNC_READ']);
  });

  it('a repeatable function is run again at dataToGPU(), and leaks nothing', async () => {
    const expected = await onStock(() => readAll(square().square().dataToGPU().tensorRef));
    const x = square();
    const before = tf.memory().numTensors;
    const run = jasmine
      .createSpy()
      .and.callFake(() => tf.tidy(() => x.square().dataToGPU().tensorRef));
    const report = await warmup(run, { repeatable: true });
    expect([codesOf(report), run.calls.count(), tf.memory().numTensors]).toEqual([
      [],
      2,
      before + 1,
    ]);
    expectSame(await readAll(report.value), expected, 0);
  });

  it('the interruption of a repeatable function has a name to filter by', async () => {
    const names = new Set();
    const run = () => {
      try {
        return square().sin().dataSync();
      } catch (error) {
        names.add(error.name);
        throw error;
      }
    };
    await warmup(run, { repeatable: true });
    expect([...names]).toEqual(['WarmupInterruption']);
  });

  it("time in the browser's page cache is no freeze", async () => {
    const skip = skippableClock();
    const away = async () => {
      const reading = readAll(square().sin());
      skip(600_000);
      dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }));
      await reading;
    };
    const { timings } = await warmup(away);
    expect(Math.max(timings.longestFreezeMs, stats().longestFreezeMs)).toBeLessThan(600_000);
  });

  it("a model in Vue's ref() gets the advice that it needs, and one in shallowRef() works", async () => {
    const { ref, shallowRef } =
      await import('/node_modules/@vue/reactivity/dist/reactivity.esm-browser.js');
    const load = () =>
      graph([placeholder('x', [32, 32]), node('y', 'Mul', ['x', 'w'])], { w: square() });
    await expectCode(warmup(ref(await load()).value), 'RUN_FAILED', /shallowRef.*markRaw/);
    expect(codesOf(await warmup(shallowRef(await load()).value))).toEqual([]);
  });

  it("a general program whose check cannot be read gives way to TF.js's", async () => {
    const run = () => readAll(square().relu());
    const expected = await onCpu(run);
    const { prototype } = WebGL2RenderingContext;
    const { getBufferSubData } = prototype;
    spyOn(prototype, 'getBufferSubData').and.callFake(function (target, offset, values) {
      if (values.length === square().size) getBufferSubData.call(this, target, offset, values);
    });
    const report = await warmup(run);
    expectSame(report.value, expected);
    expect([codesOf(report), stats().shaders]).toEqual([['GENERIC_SHADER_FAILED'], 'own']);
  });
});
