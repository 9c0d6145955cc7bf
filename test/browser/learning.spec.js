import { freshBackend, isolateSpecs, onCpu, onGl } from '../support/backend.js';
import { seeds } from '../support/chains.js';
import { infer, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet, denseNet } from '../support/models.js';
import { countPrograms } from '../support/spy.js';
import { until } from '../support/wait.js';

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

  it('waits for no more after ten visits with 50 programs each, which age out', async () => {
    const totals = [];
    for (const index of seeds(10, 0)) totals.push(await visit(seeds(50, 1 + 50 * index)));
    totals.push(await visit([]));
    expect(totals).toEqual(totals.map(() => totals[0]));
    expect((await stored()).toSorted((a, b) => a - b)).toEqual([0, ...seeds(350, 151)]);
  });

  it('waits for a few first misses, and then for those that visits keep using', async () => {
    const misses = [];
    const alone = await visit([1, 2, 3]);
    const totals = [await visit([1, 2], { onMiss: (miss) => misses.push(miss) })];
    for (let count = 0; count < 3; count++) totals.push(await visit([1]));
    expect(totals.map((total) => total - alone)).toEqual([3, 2, 2, 1]);
    expect(misses).toEqual([]);
    await freshBackend();
    expect((await prewarm({ key })).programs.total).toBe(alone + 3);
  });

  it('counts a visit once, however often it warms', async () => {
    for (let count = 0; count < 10; count++) await warmup(() => meet([count ? 2 : 1]), { key });
    expect(await stored()).toEqual([1, 2]);
    const compiled = watchCompiled();
    await visit([]);
    expect(compiled()).toEqual([0]);
  });

  it('replays the rest behind the app, with no miss, and counts its use', async () => {
    const alone = await visit(seeds(17, 1));
    const compiled = watchCompiled();
    const onMiss = jasmine.createSpy();
    expect([await visit([], { onMiss }), compiled()]).toEqual([alone, [0]]);
    await until(() => compiled().length === 18);
    await meet([5, 17]);
    expect([compiled(), onMiss.calls.count()]).toEqual([seeds(18, 0), 0]);
    expect(await visit([])).toBe(alone + 2);
  });

  it("replays while a model loads, the last target's first, and stops when it arrives", async () => {
    await visit(seeds(100, 1));
    await freshBackend();
    const compiled = watchCompiled();
    const { promise: replaying, resolve } = Promise.withResolvers();
    await warmup(
      replaying.then(() => denseNet()),
      { key, onProgress: () => compiled().length && resolve() },
    );
    expect(compiled()[0]).toBe(0);
    expect(compiled().length).toBeLessThan(100);
  });

  it('writes a burst of misses for 32 keys at once, and prunes without reading', async () => {
    const keys = seeds(32).map((index) => `key ${index}`);
    for (const name of keys) await warmup(target, { key: name });
    const transactions = spyOn(IDBDatabase.prototype, 'transaction').and.callThrough();
    const [gets, puts, cursors] = ['get', 'put', 'openCursor'].map(
      (name) => spyOn(IDBObjectStore.prototype, name).and.callThrough().calls,
    );
    const meeting = meet(seeds(10, 1));
    expect(await stored(keys[0])).toEqual(seeds(11, 0));
    const modes = transactions.calls.allArgs().map(([, mode]) => mode);
    expect(modes).toEqual(['readwrite', 'readonly']);
    expect([gets.count(), puts.count(), cursors.count()]).toEqual([33, 32, 0]);
    await meeting;
  });

  it('writes at once when the page is left, and otherwise by itself', async () => {
    await warmup(target, { key });
    const opens = spyOn(IDBFactory.prototype, 'open').and.callThrough().calls;
    const meeting = meet([1]);
    await Promise.resolve();
    dispatchEvent(new Event('pagehide'));
    expect(opens.count()).toBe(1);
    await Promise.all([meeting, meet([2])]);
    await until(() => opens.count() === 2);
    expect(await stored()).toEqual([0, 1, 2]);
  });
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
