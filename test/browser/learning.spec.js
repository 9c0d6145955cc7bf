import { freshBackend, isolateSpecs, onCpu, onGl } from '../support/backend.js';
import { seeds } from '../support/chains.js';
import { infer, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, denseNet } from '../support/models.js';
import { raw } from '../support/records.js';
import { countPrograms } from '../support/spy.js';
import { passTime, until } from '../support/wait.js';

const { warmup, prewarm, exportManifest } = tfWarmup;
const key = 'learning';

/** Runs one tiny shader of the app's own for each number, and checks its answer. */
async function meet(numbers) {
  const outputs = numbers.map((number) => {
    const userCode = `void main() { /* own ${number} */ setOutput(${number}.0); }`;
    const program = { variableNames: [], outputShape: [1], userCode };
    return tf.engine().makeTensorFromTensorInfo(tf.backend().compileAndRun(program, [], 'float32'));
  });
  expect(await outputs.at(-1).array()).toEqual([numbers.at(-1)]);
  tf.dispose(outputs);
}

const target = () => meet([0]);
const ownIn = (texts) => texts.flatMap((text) => text.match(/own (\d+)/)?.[1] ?? []).map(Number);
const stored = async (name = key) =>
  ownIn((await exportManifest(name)).programs.map(({ source }) => source));

function watchCompiled() {
  const { calls } = onGl('shaderSource');
  return () => ownIn(calls.allArgs().map(([, text]) => text));
}

/** Gives how many programs the warm-up waited for. */
async function visit(misses, options) {
  await freshBackend();
  const { programs } = await warmup(target, { key, ...options });
  if (misses.length) await meet(misses);
  return programs.total;
}

describe('learning', () => {
  isolateSpecs();

  it('waits for no program of an earlier visit, and keeps the latest first', async () => {
    const totals = [await visit([1, 2, 3]), await visit([4, 2]), await visit([])];
    expect(totals).toEqual(totals.map(() => totals[0]));
    expect(await stored()).toEqual([1, 3, 4, 2, 0]);
    await freshBackend();
    expect((await prewarm({ key })).programs.total).toBe(totals[0] + 4);
  });

  it('replays the 64 latest behind the app, once it is quiet, and then they are no miss', async () => {
    await visit(seeds(70, 1));
    const compiled = watchCompiled();
    const onMiss = jasmine.createSpy();
    await visit([], { onMiss });
    for (let frame = 0; frame < 5; frame++) {
      passTime(500);
      await meet([0]);
    }
    expect(compiled()).toEqual([0]);
    await until(() => compiled().length > 1 || void passTime(100));
    await until(() => compiled().length === 65);
    await meet([7, 70]);
    expect([compiled(), onMiss.calls.count()]).toEqual([[0, ...seeds(64, 7).reverse()], 0]);
  });

  it("replays while a model loads, the last target's first, and stops when it arrives", async () => {
    await visit(seeds(100, 1));
    await freshBackend();
    const compiled = watchCompiled();
    const loading = until(() => compiled().length || void passTime(10)).then(() => denseNet());
    await warmup(loading, { key });
    expect(compiled()[0]).toBe(0);
    expect(compiled().length).toBeLessThan(100);
  });

  it('writes the misses of one task in one transaction, before anything reads them', async () => {
    await warmup(target, { key });
    await exportManifest(key);
    // That read marks the record as used, in a transaction of its own.
    await raw((store) => store.count());
    const transactions = spyOn(IDBDatabase.prototype, 'transaction').and.callThrough();
    const meeting = meet(seeds(10, 1));
    expect(await stored()).toEqual([...seeds(10, 1), 0]);
    expect(transactions.calls.allArgs().map(([, mode]) => mode)).toEqual(['readwrite', 'readonly']);
    await meeting;
  });

  for (const [what, end] of Object.entries({
    'is aborted': (_, controller) => controller.abort(),
    'has its model disposed': (model) => model.dispose(),
  })) {
    it(`hears of no miss once its call ${what}`, async () => {
      const [model, controller, onMiss] = [denseNet(), new AbortController(), jasmine.createSpy()];
      await warmup(model, { key, onMiss, signal: controller.signal });
      await meet([1]);
      end(model, controller);
      await meet([2]);
      expect([onMiss.calls.count(), await stored()]).toEqual([1, [1]]);
    });
  }
});

describe('a miss', () => {
  isolateSpecs();

  it('is right, reaches onMiss with its shapes, and is there on the next visit', async () => {
    const bigger = { shape: [1, 20, 21, 3] };
    const options = { key, shapes: [CONV_INPUT.shape], genericShaders: false };
    const expected = await onCpu(() => infer(convNet([null, null, 3]), sample(bigger)));
    const model = convNet([null, null, 3]);
    const misses = [];
    await warmup(model, { ...options, onMiss: (miss) => misses.push(miss) });
    const late = await countPrograms(() => infer(model, sample(bigger)));
    expectSame(late.value, expected, 1e-4);
    expect(misses.length).toBe(late.programs);
    expect(misses).toContain({
      kernel: 'MaxPool',
      inputShapes: [[1, 18, 19, 8]],
      outputShapes: [[1, 9, 9, 8]],
    });

    await exportManifest(key);
    await freshBackend();
    const next = convNet([null, null, 3]);
    await tfWarmup.prewarm({ key });
    await warmup(next, options);
    expect((await countPrograms(() => infer(next, sample(bigger)))).programs).toBe(0);
  });

  it('leaves the manifest small after 100 input sizes', async () => {
    const model = convNet([null, null, 3]);
    await warmup(model, { key, shapes: [CONV_INPUT.shape] });
    for (const side of seeds(100, 8)) await infer(model, sample({ shape: [1, side, 9, 3] }));
    expect((await exportManifest(key)).programs.length).toBeLessThan(25);
  });
});
