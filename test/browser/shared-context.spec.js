import { gl, isolateSpecs, onGl, onStock } from '../support/backend.js';
import { infer, readAll, sample } from '../support/corpus.js';
import { expectSame } from '../support/expect.js';
import { DENSE_INPUT, denseNet } from '../support/models.js';
import { turns } from '../support/wait.js';

const { warmup } = tfWarmup;

const pixelStore = (name, value, usual) => (gl) => ({
  set: () => gl.pixelStorei(gl[name], value),
  reset: () => gl.pixelStorei(gl[name], usual),
  isSet: () => gl.getParameter(gl[name]) === value,
});

const capability = (name) => (gl) => ({
  set: () => gl.enable(gl[name]),
  reset: () => gl.disable(gl[name]),
  isSet: () => gl.isEnabled(gl[name]),
});

const buffer = (name) => (gl) => {
  const own = gl.createBuffer();
  return {
    set: () => gl.bindBuffer(gl[name], own),
    reset: () => gl.bindBuffer(gl[name], null),
    isSet: () => gl.getParameter(gl[`${name}_BINDING`]) === own,
  };
};

/** What a renderer may leave behind. It resets each before it calls TF.js, as stock TF.js needs. */
const STATES = {
  'flipped uploads': pixelStore('UNPACK_FLIP_Y_WEBGL', true, false),
  'a row length for uploads': pixelStore('UNPACK_ROW_LENGTH', 512, 0),
  blending: (gl) => {
    gl.blendFunc(gl.ZERO, gl.ONE);
    return capability('BLEND')(gl);
  },
  'a colour mask': (gl) => ({
    set: () => gl.colorMask(true, false, true, false),
    reset: () => gl.colorMask(true, true, true, true),
    isSet: () => `${gl.getParameter(gl.COLOR_WRITEMASK)}` === 'true,false,true,false',
  }),
  'an unpack buffer': buffer('PIXEL_UNPACK_BUFFER'),
  'a pack buffer': buffer('PIXEL_PACK_BUFFER'),
  'a sampler': (gl) => {
    // Its default filter needs mipmaps, so a texture of TF.js's reads as black through it.
    const own = gl.createSampler();
    return {
      set: () => gl.bindSampler(0, own),
      reset: () => gl.bindSampler(0, null),
      isSet: () => (gl.activeTexture(gl.TEXTURE0), gl.getParameter(gl.SAMPLER_BINDING) === own),
    };
  },
};

describe('an app that shares the context', () => {
  isolateSpecs();

  let expected;
  beforeAll(async () => {
    expected = await onStock(() => infer(denseNet(), sample(DENSE_INPUT)));
  });

  for (const [name, stateOn] of Object.entries(STATES)) {
    it(`leaves ${name} on while a model warms`, async () => {
      const model = denseNet();
      const state = stateOn(gl());
      state.set();
      await warmup(model, { cache: false });
      expect([state.isSet(), gl().getError()]).toEqual([true, 0]);
      state.reset();
      expectSame(await infer(model, sample(DENSE_INPUT)), expected);
    });
  }

  it('leaves a polygon mode on while a model warms', async () => {
    // Where the browser has no such extension, neither has the app.
    const polygons = gl().getExtension('WEBGL_polygon_mode');
    const set = (mode) => polygons?.polygonModeWEBGL(gl().FRONT_AND_BACK, polygons[mode]);
    const model = denseNet();
    const warming = warmup(model, { cache: false });
    await turns(3);
    set('LINE_WEBGL');
    const { warnings } = await warming;
    const mode = polygons && gl().getParameter(polygons.POLYGON_MODE_WEBGL);
    expect([warnings, mode ?? undefined]).toEqual([[], polygons?.LINE_WEBGL]);
    set('FILL_WEBGL');
    expectSame(await infer(model, sample(DENSE_INPUT)), expected);
  });

  it('draws through an extension only after the work that is queued', async () => {
    // Firefox has no such extension, and then an app can only use the context's own method.
    const multi = gl().getExtension('WEBGL_multi_draw');
    const order = [];
    onGl('drawElements', () => order.push('queued'));
    const [owner, method] = multi ? [multi, 'multiDrawArraysWEBGL'] : [gl(), 'drawArrays'];
    spyOn(Object.getPrototypeOf(owner), method).and.callFake(() => order.push('app'));
    await warmup(() => {}, { cache: false });
    const y = sample({ shape: [20, 30] }).sin();
    expect(order).toEqual([]);
    owner[method]();
    expect(order.join()).toMatch(/^(queued,)+app$/);
    await readAll(y);
  });

  it('finds no GL error after a program was deleted while it was current', async () => {
    // TF.js does that to its programs when a backend on this context is removed.
    await readAll(sample({ shape: [20, 30] }).sin());
    const program = gl().getParameter(gl().CURRENT_PROGRAM);
    for (const [key, { webGLProgram }] of Object.entries(tf.backend().binaryCache)) {
      if (webGLProgram === program) delete tf.backend().binaryCache[key];
    }
    gl().deleteProgram(program);
    await warmup(denseNet(), { cache: false });
    expect(gl().getError()).toBe(0);
  });

  it('finds its state in every task while its own inference waits in the queue', async () => {
    const model = denseNet();
    const states = Object.entries(STATES).map(([name, stateOn]) => ({ name, ...stateOn(gl()) }));
    const disturbed = new Set();
    let frames = 0;
    const { value } = await warmup(async () => {
      let isRead = false;
      const reading = readAll(model.predict(sample(DENSE_INPUT))).finally(() => (isRead = true));
      for (; !isRead; frames++) {
        for (const state of states) state.set();
        await turns();
        for (const state of states) if (!state.isSet()) disturbed.add(state.name);
      }
      return reading;
    });
    expect(frames).toBeGreaterThan(1);
    expect([[...disturbed], gl().getError()]).toEqual([[], 0]);
    expectSame(value, expected);
  });
});
