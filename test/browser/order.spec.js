// Calls take effect in the order in which they were made, and take their defaults from `install`.
import { freshBackend, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { seeds } from '../support/chains.js';
import { infer, random, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { inFrame, WARMUP } from '../support/frame.js';
import { DENSE_INPUT, denseNet } from '../support/models.js';
import { key, recorded, sine } from '../support/records.js';
import { skippableClock, turns } from '../support/wait.js';

const { exportManifest, install, prewarm, restore, stats, tune, warmup } = tfWarmup;
const isHooked = () => Object.hasOwn(tf.backend(), 'runWebGLProgram');

describe('any order of calls', () => {
  isolateSpecs();

  it('ends as the last one says, and every promise settles', async () => {
    const expected = await onStock(() => infer(denseNet(), sample(DENSE_INPUT)));
    await warmup(sine, { key });
    for (const seed of seeds(__karma__.config.seeds ?? 30)) {
      await freshBackend();
      const next = random(seed);
      const pick = (list) => list[Math.floor(next() * list.length)];
      const model = denseNet();
      /** What the calls so far should leave, and the calls that no `restore` has followed. */
      let [installed, shaders, mustResolve] = [undefined, undefined, []];
      const [all, script] = [[], []];
      const CALLS = {
        install(genericShaders) {
          install(genericShaders === undefined ? {} : { genericShaders });
          shaders = (installed = genericShaders ?? installed) ?? true;
        },
        restore() {
          [installed, shaders, mustResolve] = [undefined, undefined, []];
          return restore();
        },
        warmup(genericShaders) {
          shaders = genericShaders ?? installed ?? true;
          return warmup(model, { genericShaders, key: pick([undefined, 'other']) });
        },
        prewarm() {
          if (installed !== false) shaders = true;
          return prewarm({ key });
        },
      };
      for (let count = 2 + Math.floor(5 * next()); count--;) {
        const [name, genericShaders] = [pick(Object.keys(CALLS)), pick([undefined, true, false])];
        const outcome = Promise.resolve(CALLS[name](genericShaders)).then(
          () => 'resolved',
          ({ code, stack }) => code ?? stack,
        );
        for (const list of [all, mustResolve]) list.push(outcome);
        const wait = pick(['none', 'none', 'none', 'microtask', 'task', 'end']);
        script.push(`${name}(${genericShaders}) ${wait}`);
        if (wait !== 'none') await (wait === 'end' ? outcome : wait === 'task' && turns(2));
      }
      const others = (await Promise.all(all)).filter((it) => !/^(resolved|ABORTED)$/.test(it));
      const aborted = (await Promise.all(mustResolve)).filter((it) => it !== 'resolved');
      expect([others, aborted, isHooked(), stats().shaders])
        .withContext(script.join(', '))
        .toEqual([[], [], shaders !== undefined, shaders ? 'own' : 'stock']);
      // Stock is slow to build, and `restore.spec.js` has its answers.
      if (shaders) expectSame(await infer(model, sample(DENSE_INPUT)), expected);
    }
  });

  it('leaves stock after two effects that each install and restore', async () => {
    await Promise.all([install(), restore(), install(), restore()]);
    await turns(2);
    expect(isHooked()).toBeFalse();
  });

  it('starts a warm-up afresh after a restore that was not awaited', async () => {
    install();
    void restore();
    expect((await warmup(denseNet())).programs.compiled).toBeGreaterThan(0);
    expect(stats().shaders).toBe('own');
  });
});

describe("install's options", () => {
  isolateSpecs();

  it('keep our shaders off in a prewarm of a record that holds them', async () => {
    await recorded();
    const links = onGl('linkProgram');
    install({ genericShaders: false });
    await prewarm();
    expect([stats().shaders, links.calls.count()]).toEqual(['stock', 0]);
  });

  it('keep every later call out of storage, with cache: false', async () => {
    await warmup(sine, { key });
    await exportManifest(key);
    const opens = spyOn(IDBFactory.prototype, 'open').and.callThrough();
    for (const isFresh of [false, true]) {
      if (isFresh) await freshBackend();
      install({ cache: false });
      await infer(denseNet(), sample(DENSE_INPUT));
      const reports = [await warmup(denseNet(), { key }), await prewarm()];
      expect(reports.map(({ cache }) => cache)).toEqual(['off', 'off']);
    }
    const skip = skippableClock();
    await tune(denseNet, { key, onProgress: ({ done }) => done && skip(1e6) });
    expect([await exportManifest(key), opens.calls.count()]).toEqual([undefined, 0]);
  });
});

describe('install before TF.js has loaded', () => {
  for (const isRestored of [false, true]) {
    it(isRestored ? 'is undone by restore' : 'joins it when it arrives', async () => {
      const found = await inFrame(
        [WARMUP],
        '/test/support/scenarios.js',
        'installFirst',
        isRestored,
      );
      expect(found).toEqual(isRestored ? ['stock', 'miss'] : ['own', 'off']);
    });
  }
});
