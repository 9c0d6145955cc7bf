// The second tier: what gets a specialised program, and that nothing waits for one.
import {
  COMPLETION_STATUS,
  linkInParallel,
  freshBackend,
  isContextHooked,
  isolateSpecs,
  onGl,
  spoilShaders,
} from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { countGlCalls, SPECIALISED } from '../support/spy.js';
import { loopUntil, slowGpu, watchSpecialised } from '../support/tiers.js';
import { passTime, turns, until } from '../support/wait.js';

const { stats, warmup } = tfWarmup;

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
    expect(await countGlCalls(frame)).toBeLessThanOrEqual(stockCalls);
    const fences = slowGpu();
    await loopUntil(frame, () => stats().specialised > 0.9);
    fences.and.callThrough();
    await until(() => seen.built === seen.links && !isContextHooked());
    await repeat(3, frame);
    expectSame(await frame(), general, 0);
    expect(await countGlCalls(frame)).toBeLessThanOrEqual(stockCalls);
    expect([misses, await tfWarmup.exportManifest('tiers')]).toEqual([[], before]);
  });

  it('builds nothing on a quick GPU, in a loop or when idle', async () => {
    const frame = await warmed();
    const seen = watchSpecialised();
    slowGpu(4);
    await repeat(60, frame);
    await repeat(20, () => (passTime(1000), turns()));
    expect([seen.links, stats().specialised]).toEqual([0, 0]);
  });

  it('leaves alone shapes that never repeat, on a slow GPU', async () => {
    tfWarmup.install();
    const seen = watchSpecialised();
    slowGpu(1000);
    await repeat(40, async (run) => {
      const x = sample({ shape: [130 + 2 * run, 4] });
      await readAll(tf.tidy(() => x.square().square().square().square()));
    });
    await repeat(20, () => (passTime(1000), turns()));
    expect(seen.links).toBe(0);
  });

  for (const isParallel of [true, false]) {
    it(`builds the heaviest op first, and one between two frames, ${isParallel ? 'with' : 'without'} parallel links`, async () => {
      linkInParallel(isParallel);
      const inputs = [13, 95, 96, 97].map((side) => sample({ shape: [side, side] }));
      const frame = () => readAll(tf.tidy(() => tf.addN(inputs.map((x) => x.matMul(x).sum()))));
      await warmup(frame);
      const seen = watchSpecialised();
      slowGpu();
      const counts = [0];
      await loopUntil(
        () => frame().then(() => counts.push(seen.links)),
        () => seen.built > 2,
      );
      expect(seen.texts[0]).toMatch(/const int turns ?= ?int\(49\)/);
      expect(Math.max(...counts.slice(1).map((count, index) => count - counts[index]))).toBe(1);
    });
  }

  it('counts the wait of a driver that blocks inside its draw calls', async () => {
    const frame = await warmed();
    const seen = watchSpecialised();
    const draws = onGl('scissor', () => passTime(10));
    await loopUntil(frame, () => seen.links);
    expect(draws).toHaveBeenCalled();
  });

  it('times the frames of an app that keeps its results on the GPU', async () => {
    const x = sample({ shape: [40, 40] });
    const frame = () => (tf.tidy(() => void x.matMul(x).dataToGPU()), turns(3));
    await warmup(frame);
    const seen = watchSpecialised();
    slowGpu();
    await loopUntil(frame, () => seen.specialised);
  });

  it("builds what is drawn, and not a manifest's recipes for another model", async () => {
    const other = sample({ shape: [77, 77] });
    await warmup(() => readAll(other.matMul(other)), { key: 'other' });
    const manifest = await tfWarmup.exportManifest('other');
    const product = manifest.programs.find(({ kernel }) => kernel === 'BatchMatMul');
    const [recipe] = product.recipes;
    const taller = (_, index) => ({
      ...recipe,
      sides: recipe.sides.map(([w, h]) => [w, h + index]),
    });
    manifest.programs.push(
      ...Array(6).fill({ ...product, recipes: Array.from({ length: 256 }, taller) }),
    );
    await freshBackend();
    const seen = watchSpecialised();
    const frame = await warmed({ manifest });
    await repeat(10, () => (passTime(1000), turns()));
    expect(seen.links).toBe(0);
    slowGpu();
    await loopUntil(frame, () => stats().specialised > 0.5);
    expect(seen.texts.join()).not.toMatch(/const int turns ?= ?int\(39\)/);
  });

  it('draws on with the general programs where the driver refuses its own', async () => {
    const frame = await warmed({ onWarning: fail });
    const general = await frame();
    const refused = spoilShaders(new RegExp(SPECIALISED));
    slowGpu();
    await loopUntil(frame, () => refused.calls.count() > 1);
    expectSame(await frame(), general, 0);
  });

  it('goes on while another model downloads', async () => {
    const frame = await warmed();
    const controller = new AbortController();
    const downloading = warmup(new Promise(() => {}), { signal: controller.signal });
    const seen = watchSpecialised();
    slowGpu();
    await loopUntil(frame, () => seen.specialised);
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
    onGl('readPixels', () => passTime(100));
    for (; frames < 300 && !seen.specialised; frames++) {
      expectSame(frame(), general, 0);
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
    slowGpu();
    await loopUntil(frame, () => seen.links);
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

  it('are built for a second model too, which starts to load right after the first has run', async () => {
    const x = sample({ shape: [200] });
    await warmup(() => readAll(x.square()));
    await readAll(x.square());
    const links = onGl('linkProgram');
    const download = Promise.withResolvers();
    const warming = warmup(download.promise, { cache: false });
    await turns(5);
    passTime(30);
    await until(() => links.calls.count() > 3);
    download.resolve(convNet());
    await expectAsync(warming).toBeResolved();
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
