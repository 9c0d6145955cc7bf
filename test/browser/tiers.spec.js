// The second tier: what gets a specialised program, and that nothing waits for one.
import {
  COMPLETION_STATUS,
  linkInParallel,
  freshBackend,
  isolateSpecs,
  onGl,
  spoilShaders,
} from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countGlCalls, SPECIALISED } from '../support/spy.js';
import { untilSpecialised, watchSpecialised } from '../support/tiers.js';
import { passTime, turns, until } from '../support/wait.js';

const { warmup } = tfWarmup;

async function warmed(options) {
  const model = convNet();
  await warmup(model, options);
  return () => infer(model, sample(CONV_INPUT));
}

async function repeat(count, frame) {
  for (let run = 0; run < count; run++) await frame(run);
}

describe('the second tier', () => {
  isolateSpecs();

  it("gives the same bits in no more GL calls than stock's, and is no miss", async () => {
    const stock = convNet();
    const stockFrame = () => infer(stock, sample(CONV_INPUT));
    await repeat(2, stockFrame);
    const stockCalls = await countGlCalls(stockFrame);

    await freshBackend();
    const misses = [];
    const frame = await warmed({ key: 'tiers', onMiss: (miss) => misses.push(miss) });
    const before = await tfWarmup.exportManifest('tiers');
    const seen = watchSpecialised();
    const general = await frame();
    await untilSpecialised(frame, seen);
    expectSame(await frame(), general, 0);
    expect(await countGlCalls(frame)).toBeLessThanOrEqual(stockCalls);
    expect([misses, await tfWarmup.exportManifest('tiers')]).toEqual([[], before]);
  });

  it('leaves alone an op that no warm-up met and that has run in two frames, and shapes that never repeat', async () => {
    tfWarmup.install();
    const model = convNet();
    const seen = watchSpecialised();
    await repeat(2, () => infer(model, sample(CONV_INPUT)));
    await repeat(40, async (run) => {
      const x = sample({ shape: [130 + run, 3] });
      await readAll(tf.tidy(() => x.square().square().square().square()));
      passTime(1000);
    });
    await repeat(20, () => (passTime(1000), turns()));
    expect(seen.links).toBe(0);
  });

  it('builds the heaviest op first, and rests between builds while the app is busy', async () => {
    linkInParallel(true);
    const [light, heavy] = [13, 97].map((side) => sample({ shape: [side, side] }));
    const frame = () => readAll([light.matMul(light), heavy.matMul(heavy)]);
    // Each build takes a second, so as much must pass before the next.
    const { now } = performance;
    const draws = onGl('readPixels');
    let slowBuilds = () => draws.calls.count();
    spyOn(performance, 'now').and.callFake(() => now.call(performance) + 1000 * slowBuilds());
    await warmup(frame);
    const seen = watchSpecialised();
    const inWarmUp = slowBuilds();
    slowBuilds = () => inWarmUp + seen.built;
    const runUntil = async (condition) => {
      for (let run = 0; run < 500 && !condition(); run++) await frame().then(() => passTime(24));
      expect(condition()).toBeTruthy();
    };
    await runUntil(() => seen.built);
    expect(seen.texts[0]).toMatch(/const int turns ?= ?int\(49\)/);
    await repeat(7, () => frame().then(() => passTime(120)));
    expect(seen.built).toBe(1);
    await runUntil(() => seen.built > 1);
  });

  it('draws on with the general programs where the driver refuses its own', async () => {
    const frame = await warmed({ onWarning: fail });
    const general = await frame();
    const refused = spoilShaders(new RegExp(SPECIALISED));
    await repeat(3, frame);
    await until(() => refused.calls.count() > 1 || void passTime(1000));
    expectSame(await frame(), general, 0);
  });

  it('goes on while another model downloads', async () => {
    const frame = await warmed();
    const controller = new AbortController();
    const downloading = warmup(new Promise(() => {}), { signal: controller.signal });
    const seen = watchSpecialised();
    for (let run = 0; run < 300 && !seen.specialised; run++) {
      await frame().then(() => passTime(100));
    }
    expect(seen.specialised).toBeGreaterThan(0);
    controller.abort();
    await expectAsync(downloading).toBeRejected();
  });

  it('settles under a loop of synchronous reads, where each build outlasts a frame', async () => {
    const x = sample({ shape: [40, 40] });
    const frame = () => tf.tidy(() => x.matMul(x).dataSync());
    const { value: general } = await warmup(frame);
    const seen = watchSpecialised();
    // A fence passes only once a frame has come since it was made.
    const { prototype } = WebGL2RenderingContext;
    const { clientWaitSync } = prototype;
    const firstAsked = new WeakMap();
    let frames = 0;
    spyOn(prototype, 'clientWaitSync').and.callFake(function (sync, ...args) {
      if (!firstAsked.has(sync)) firstAsked.set(sync, frames);
      if (firstAsked.get(sync) === frames) return this.TIMEOUT_EXPIRED;
      return clientWaitSync.call(this, sync, ...args);
    });
    for (; frames < 300 && !seen.specialised; frames++) {
      expectSame(frame(), general, 0);
      passTime(100);
      await turns(2);
    }
    expect(seen.specialised).toBeGreaterThan(0);
  });

  it('holds no frame up for a link that runs in parallel', async () => {
    linkInParallel(true);
    const frame = await warmed();
    const seen = watchSpecialised();
    const { prototype } = WebGL2RenderingContext;
    const { getProgramParameter } = prototype;
    const asked = [];
    spyOn(prototype, 'getProgramParameter').and.callFake(function (program, name) {
      if (name === COMPLETION_STATUS) return false;
      asked.push(name);
      return getProgramParameter.call(this, program, name);
    });
    const general = await frame();
    await repeat(2, frame);
    await until(() => seen.links || void passTime(100));
    expectSame(await frame(), general, 0);
    expect([seen.built, asked.includes(prototype.LINK_STATUS)]).toEqual([0, false]);
  });
});

describe('the common programs', () => {
  isolateSpecs();

  it('are built during a download, which leaves the model nothing to link', async () => {
    const links = onGl('linkProgram');
    const download = Promise.withResolvers();
    const warming = warmup(download.promise);
    await until(() => links.calls.count() === 9 || void passTime(10));
    const model = tf.sequential({ layers: convNet().layers.slice(0, 3) });
    download.resolve(model);
    const { programs } = await warming;
    await infer(model, sample(CONV_INPUT));
    expect([links.calls.count(), programs.total]).toEqual([9, 6]);
  });

  it('give way to a manifest, and to a model that is there', async () => {
    const model = convNet();
    const links = onGl('linkProgram');
    const { programs } = await warmup(Promise.resolve(model), { key: 'known' });
    expect(links.calls.count()).toBe(programs.total);

    await freshBackend();
    links.calls.reset();
    const download = Promise.withResolvers();
    const warming = warmup(download.promise, { key: 'known' });
    await until(() => links.calls.count() === programs.total || void passTime(10));
    await repeat(50, () => (passTime(10), turns()));
    download.resolve(convNet());
    await warming;
    expect(links.calls.count()).toBe(programs.total);
  });
});
