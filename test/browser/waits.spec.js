// Each wait must end when the platform never ends it, and nothing may block that need not.
import {
  freshBackend,
  gl,
  holdFences,
  isolateSpecs,
  onCpu,
  onGl,
  spoilShaders,
} from '../support/backend.js';
import { readAll, sample } from '../support/corpus.js';
import { codesOf, expectSame } from '../support/expect.js';
import { denseNet } from '../support/models.js';
import { passTime, until, whileTimePasses } from '../support/wait.js';

const { warmup, measure } = tfWarmup;
const x = () => sample({ shape: [20, 30] });
const ops = () => readAll(tf.tidy(() => x().abs().matMul(x(), false, true)));
const expectRight = async (reading) => expectSame(await reading, await onCpu(ops), 1e-5);

/** Gives what `work` gives, and fails where it would hang. No deadline passes meanwhile. */
const inTheEnd = (work) => whileTimePasses(work, 0);

function holdLongTimers() {
  for (const name of ['setTimeout', 'setInterval']) {
    const set = globalThis[name];
    spyOn(globalThis, name).and.callFake((run, ms, ...args) => ms > 500 || set(run, ms, ...args));
  }
}

describe('a read after a warm-up', () => {
  isolateSpecs();

  it("ends when the page's message ports are closed, as Safari may close them", async () => {
    const posts = spyOn(MessagePort.prototype, 'postMessage').and.callThrough();
    await warmup(denseNet());
    expect(posts).toHaveBeenCalled();
    for (const { object } of posts.calls.all()) object.close();
    await expectRight(inTheEnd(ops()));
    posts.and.stub();
    await expectRight(inTheEnd(ops()));
  });

  it('ends with fences that never signal, where the app has turned them off', async () => {
    await freshBackend({ WEBGL_FENCE_API_ENABLED: false });
    holdFences();
    const made = onGl('fenceSync');
    await inTheEnd(warmup(denseNet()));
    await expectRight(inTheEnd(ops()));
    expect(made).not.toHaveBeenCalled();
  });

  it('ends with fences that stop signalling, and the app hears of it', async () => {
    const onWarning = jasmine.createSpy();
    await warmup(denseNet(), { onWarning });
    holdFences();
    await expectRight(whileTimePasses(ops()));
    expect(onWarning).toHaveBeenCalledOnceWith(jasmine.objectContaining({ code: 'FENCE_STUCK' }));
  });

  it('does not block when the driver refuses a shader of ours, and the app hears of it', async () => {
    const onWarning = jasmine.createSpy();
    await warmup(() => {}, { onWarning, cache: false });
    onWarning.calls.reset();
    spoilShaders(/family matMul/);
    const unfenced = new Set();
    const blocked = [];
    onGl('linkProgram', (program) => unfenced.add(program));
    onGl('clientWaitSync', () => unfenced.clear());
    onGl('getProgramParameter', (program, name) => {
      if (name === gl().LINK_STATUS && unfenced.has(program)) blocked.push(program);
    });
    await expectRight(ops());
    expect(blocked).toEqual([]);
    expect(onWarning.calls.allArgs().map(([{ code }]) => code)).toEqual(['GENERIC_SHADER_FAILED']);
  });
});

describe('an IndexedDB that never answers', () => {
  isolateSpecs();

  it('does not hold the run back, and the end by no more than half a second', async () => {
    spyOn(IDBFactory.prototype, 'open').and.returnValue({});
    // Nor may it go by a timer that this clock does not govern.
    holdLongTimers();
    const drawn = onGl('drawElements');
    const warming = warmup(denseNet());
    await until(() => drawn.calls.any());
    passTime(500);
    expect(codesOf(await inTheEnd(warming))).toEqual(['STORAGE_UNAVAILABLE']);
  });
});

describe('on Safari', () => {
  isolateSpecs();

  it('a context of our own is not on an OffscreenCanvas, as none of TF.js is', async () => {
    await freshBackend({ IS_SAFARI: true });
    const contexts = spyOn(OffscreenCanvas.prototype, 'getContext').and.callThrough();
    await measure(denseNet);
    expect(contexts).not.toHaveBeenCalled();
  });
});
