// Specialised programs are built on request, checked on the device, and remembered for the next visit.
import {
  changeOutputs,
  failDraws,
  freshBackend,
  gl,
  isolateSpecs,
  onGl,
  onStock,
} from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { key, raw } from '../support/records.js';
import { SPECIALISED } from '../support/spy.js';
import { loopUntil, slowGpu, watchSpecialised } from '../support/tiers.js';
import { passTime, turns, until, whileTimePasses } from '../support/wait.js';

const { exportManifest, install, prewarm, restore, stats, warmup } = tfWarmup;

const frameOf = (model) => infer(model, sample(CONV_INPUT));
const product = (side) => () => {
  const x = sample({ shape: [side, side] });
  return readAll(x.matMul(x));
};

async function idle(seconds) {
  for (let second = 0; second < seconds; second++) {
    // Time must not run out on a write that the store is still busy with.
    await raw((store) => store.count());
    passTime(1000);
    await turns(3);
    // The queue hooks the context for as long as it holds work.
    await until(() => !Object.keys(gl()).length);
  }
}

async function idleUntil(promise) {
  let isOver = false;
  void promise.finally(() => (isOver = true));
  while (!isOver) await idle(1);
  return promise;
}

async function siteRecord() {
  const keys = await raw((store) => store.getAllKeys());
  const page = keys.find((name) => name.startsWith('tfjs-warmup:site-'));
  return page && raw((store) => store.get(page));
}
const recipesIn = ({ programs }) => programs.flatMap(({ recipes = [] }) => recipes);

/** Lets the site's record be written, and starts the next visit. The clock stands still, so every build seems a cache hit. */
async function leave() {
  await idle(5);
  await siteRecord();
  await freshBackend();
}

async function firstVisit() {
  const model = convNet();
  const count = await idleUntil((await warmup(model, { key })).specialised);
  const answers = await frameOf(model);
  await leave();
  return { count, answers };
}

describe('report.specialised', () => {
  isolateSpecs();

  it('counts the programs, after which a first inference uses them and links nothing', async () => {
    const expected = await onStock(() => frameOf(convNet()));
    const seen = watchSpecialised();
    const model = convNet();
    const report = await warmup(model);
    expect([stats().specialised, seen.built]).toEqual([null, 0]);
    expect(await idleUntil(report.specialised)).toBe(seen.links);
    const links = onGl('linkProgram');
    expectSame(await frameOf(model), expected, 0);
    await idle(2);
    expect(links).not.toHaveBeenCalled();
    expect(stats().specialised).toBeGreaterThan(0.9);
    expect(Object.keys(JSON.parse(JSON.stringify(report)))).not.toContain('specialised');
  });

  it('builds nothing until it is used, however long the app is idle', async () => {
    const seen = watchSpecialised();
    const { specialised } = await warmup(convNet());
    await idle(5);
    expect([specialised instanceof Promise, seen.links]).toEqual([true, 0]);
    expect(await specialised.finally(() => {})).toBe(seen.links);
    expect([seen.links > 0, await specialised]).toEqual([true, seen.links]);
  });

  it('builds nothing for a model that has been disposed', async () => {
    const seen = watchSpecialised();
    const model = convNet();
    const { specialised } = await warmup(model);
    model.dispose();
    expect([await specialised, seen.links]).toEqual([0, 0]);
  });

  it('checks a large op in its own textures, and leaves their values as they were', async () => {
    const [x, filter] = [
      [1, 500, 600, 8],
      [3, 3, 8, 1],
    ].map((shape) => sample({ shape }));
    const run = () => tf.depthwiseConv2d(x, filter, 1, 'same');
    const { value: kept, specialised } = await warmup(() => ({ held: [run()] }));
    let texels = 0;
    onGl('texStorage2D', (_target, _levels, _format, width, height) => (texels += width * height));
    const seen = watchSpecialised();
    expect(await specialised).toBeGreaterThan(0);
    expect(texels).toBeLessThan((0.1 * (2 * x.size)) / 4);
    const [general, again] = await readAll([kept.held[0], run()]);
    expectSame([again], [general], 0);
    expect(seen.families.has('depthwise')).toBe(true);
  });

  it('takes in ops whose textures have the longest side that there can be', async () => {
    const most = 2 * gl().getParameter(gl().MAX_TEXTURE_SIZE);
    for (const shape of [
      [most, 6],
      [6, most],
    ]) {
      const frame = () => readAll(tf.tidy(() => sample({ shape }).relu()));
      const { specialised, value } = await warmup(frame);
      await idleUntil(specialised);
      expectSame(await frame(), value, 0);
      expect(stats().specialised).withContext(`${shape}`).toBeGreaterThan(0.9);
    }
  });

  it('leaves a frame that comes before it to the general programs', async () => {
    const model = convNet();
    await warmup(model);
    await frameOf(model);
    expect(stats().specialised).toBe(0);
  });

  for (const [name, end] of Object.entries({
    'restore()': restore,
    'a lost context': () => gl().getExtension('WEBGL_lose_context').loseContext(),
    'the removal of its backend': () => tf.removeBackend('webgl'),
  })) {
    it(`resolves with what there is after ${name}`, async () => {
      const { specialised } = await warmup(convNet());
      await end();
      expect(await whileTimePasses(specialised)).toBe(0);
    });
  }

  it("is 0 with TF.js's shaders, and on another backend", async () => {
    expect(await (await warmup(convNet(), { genericShaders: false })).specialised).toBe(0);
    await tf.setBackend('cpu');
    expect(await (await warmup(convNet())).specialised).toBe(0);
  });

  it("is in prewarm's report, from a manifest's recipes", async () => {
    const { count, answers } = await firstVisit();
    const manifest = JSON.parse(JSON.stringify(await exportManifest(key)));
    expect(recipesIn(manifest).length).toBe(count);
    await tfWarmup.clearCache();
    expect(await idleUntil((await prewarm({ manifest })).specialised)).toBe(count);
    const links = onGl('linkProgram');
    expectSame(await frameOf(convNet()), answers, 0);
    expect([links.calls.count(), stats().specialised > 0.9]).toEqual([0, true]);
  });
});

describe('a return visit', () => {
  isolateSpecs();

  async function allRecalled() {
    const seen = watchSpecialised();
    const { manifest } = await siteRecord();
    await until(() => seen.built === recipesIn(manifest).length);
    await turns(20);
    return seen;
  }

  for (const [name, open] of Object.entries({
    'warmup(promise), with no key': async () =>
      (await warmup(allRecalled().then(() => convNet()))).value,
    'install() alone': async () => {
      install();
      await allRecalled();
      return convNet();
    },
  })) {
    it(`draws its first frame with specialised programs, after ${name}`, async () => {
      const { answers } = await firstVisit();
      expectSame(await frameOf(await open()), answers, 0);
      expect(stats().specialised).toBeGreaterThan(0.9);
    });
  }

  it('waits for no specialised program, if the model is there at once', async () => {
    await firstVisit();
    const seen = watchSpecialised();
    await warmup(convNet());
    expect(seen.links).toBe(0);
  });

  it("is a first visit again, where the driver's cache has lost the programs", async () => {
    const { answers } = await firstVisit();
    const [links, seen] = [onGl('linkProgram', () => passTime(200)), watchSpecialised()];
    const { programs } = (await siteRecord()).manifest;
    const download = until(() => links.calls.count() === programs.length).then(async () => {
      await turns(50);
      passTime(1000);
      await turns(50);
    });
    const { value: model } = await warmup(download.then(() => convNet()));
    expectSame(await frameOf(model), answers, 0);
    expect(seen.links).toBe(0);
  });

  it('stops at the first specialised program that the cache has lost', async () => {
    await firstVisit();
    const seen = watchSpecialised();
    onGl('shaderSource', (_, text) => text.includes(SPECIALISED) && passTime(200));
    install();
    await until(() => seen.built);
    await idle(3);
    expect(seen.links).toBe(1);
  });

  it('builds ahead only the specialised programs that the last one drew with', async () => {
    const turnsOf = ({ texts }) =>
      texts.flatMap((text) => /const int turns ?= ?int\((\d+)/.exec(text)?.[1] ?? []);
    const first = watchSpecialised();
    for (const side of [31, 41, 51]) await (await warmup(product(side), { key })).specialised;
    await product(41)();
    await leave();
    install();
    const second = await allRecalled();
    expect([turnsOf(first), turnsOf(second)]).toEqual([['16', '21', '26'], ['21']]);
  });

  it('knows what a build costs on this device', async () => {
    onGl('linkProgram', () => passTime(700));
    await warmup(convNet());
    const { verdicts } = await idle(1).then(() =>
      raw((store) => store.get('tfjs-warmup:verdicts')),
    );
    expect(verdicts.missMs).toBeGreaterThanOrEqual(700);
    await freshBackend();
    WebGL2RenderingContext.prototype.linkProgram.and.callThrough();
    const model = convNet();
    await warmup(model);
    const seen = watchSpecialised();
    slowGpu(108);
    expect(
      await loopUntil(
        () => frameOf(model),
        () => seen.links,
      ),
    ).toBeGreaterThan(700 / 50);
  });

  it('keeps programs and the record bounded, where shapes never repeat', async () => {
    const sizes = [];
    for (let visit = 0; visit < 50; visit++) {
      const seen = watchSpecialised();
      install();
      await product(20 + visit)();
      passTime(1000);
      await turns(3);
      const { manifest } = await siteRecord();
      sizes.push([manifest.programs.length, recipesIn(manifest).length, seen.links]);
      // A new context for each would take long, and the library starts anew all the same.
      await restore();
    }
    const most = (visits) => [0, 1, 2].map((i) => Math.max(...visits.map((each) => each[i])));
    const [early, late] = [most(sizes.slice(0, 5)), most(sizes.slice(5))];
    late.forEach((size, i) => expect(size).toBeLessThanOrEqual(early[i] + 1));
    expect(early[0]).toBeGreaterThan(0);
  });
});

describe('a driver that spoils only specialised programs', () => {
  isolateSpecs();

  const SPECIALISED_PRODUCT = new RegExp(`${SPECIALISED}[^]*family matMul`);

  async function visit(expected) {
    const warnings = [];
    const model = convNet();
    const seen = watchSpecialised();
    const { specialised } = await warmup(model, { onWarning: ({ code }) => warnings.push(code) });
    let isSettled = false;
    void specialised.then(() => (isSettled = true));
    do {
      expectSame(await frameOf(model), expected, 0);
      await idle(1);
    } while (!isSettled);
    expectSame(await frameOf(model), expected, 0);
    expect([stats().shaders, seen.families.has('matMul')]).toEqual(['own', false]);
    expect(seen.specialised).toBeGreaterThan(0);
    return { warnings, products: seen.texts.filter((it) => SPECIALISED_PRODUCT.test(it)).length };
  }

  it('gives the app right answers throughout, tells it, and is not tried again', async () => {
    const expected = await onStock(() => frameOf(convNet()));
    changeOutputs(SPECIALISED_PRODUCT, 'outputColor.y += 0.01;');
    const first = await visit(expected);
    expect(first.warnings).toContain('SHADER_MISMATCH');
    expect(first.products).toBeGreaterThan(0);
    await leave();
    const second = await visit(expected);
    expect([second.warnings[0], second.products]).toEqual(['SHADER_MISMATCH', 0]);
  });

  it("is not trusted where its check's result cannot be read", async () => {
    const model = convNet();
    const { specialised } = await warmup(model);
    const seen = watchSpecialised();
    const reads = spyOn(WebGL2RenderingContext.prototype, 'getBufferSubData');
    expect(await specialised).toBe(0);
    reads.and.callThrough();
    await frameOf(model);
    expect([seen.links > 0, seen.specialised]).toEqual([true, 0]);
  });

  it('is not checked again where the check has lost the context', async () => {
    const { specialised } = await warmup(convNet());
    const first = watchSpecialised();
    const context = gl();
    onGl(
      'readPixels',
      () => first.built && context.getExtension('WEBGL_lose_context')?.loseContext(),
    );
    await whileTimePasses(specialised);
    first.built = 0;
    await until(() => context.isContextLost());
    await turns(20);
    await raw((store) => store.count());
    await freshBackend();
    const second = watchSpecialised();
    const report = await warmup(convNet());
    expect(await report.specialised).toBeGreaterThan(0);
    expect([second.texts.includes(first.texts[0]), stats().warnings]).toEqual([false, []]);
  });

  it('is also caught where they link and do not draw', async () => {
    const expected = await onStock(() => frameOf(convNet()));
    failDraws((text) => SPECIALISED_PRODUCT.test(text));
    expect((await visit(expected)).products).toBeGreaterThan(0);
  });
});
