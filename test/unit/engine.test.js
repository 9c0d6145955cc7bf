import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { clone } from '../../warmup/tfjs/engine.ts';
import { PinnedBackend } from '../../warmup/tfjs/pinned-backend.ts';
import { startBackend } from '../../warmup/tfjs/registry.ts';
import { outsideScopes } from '../../warmup/tfjs/scopes.ts';

const engine = tf.engine();
await tf.setBackend('cpu');

/** Registers another CPU backend, with a kernel of its own that gives the backend's name. */
function register(name, whenLoaded) {
  const create = () => new (tf.findBackend('cpu').constructor)();
  tf.registerBackend(name, () => whenLoaded?.then(create) ?? create(), -1);
  tf.registerKernel({
    kernelName: 'Where am I',
    backendName: name,
    kernelFunc: ({ backend }) => backend.makeTensorInfo([], 'string', [name]),
  });
}

test("a tensor made outside the app's scopes outlives them, and the app's do not", () => {
  const owned = [];
  engine.startScope();
  const ours = outsideScopes(
    engine,
    () => tf.tidy(() => tf.scalar(1).add(1)),
    (x) => owned.push(x),
  );
  const theirs = tf.scalar(3);
  engine.endScope();
  assert.deepEqual([owned, ours.isDisposed, theirs.isDisposed], [[ours], false, true]);
});

test('a clone keeps the data alive, and leaks nothing', () => {
  const before = engine.backend.numDataIds();
  const original = tf.tensor([1, 2]);
  const copy = clone(engine, original);
  original.dispose();
  assert.deepEqual(copy.arraySync(), [1, 2]);
  copy.dispose();
  assert.equal(engine.backend.numDataIds(), before);
});

test('a backend starts, and runs ops, without becoming the active one', async () => {
  register('second');
  const pinned = await startBackend(engine, 'second');
  const result = pinned.run(() => engine.runKernel('Where am I', {}));
  assert.equal(result.arraySync(), 'second');
  assert.equal(engine.state.tensorInfo.get(result.dataId).backend, tf.findBackend('second'));
  assert.deepEqual([tf.getBackend(), tf.backend() === pinned.instance], ['cpu', false]);
});

test("a pinned backend works while the app's next one is loading", async () => {
  const pinned = await PinnedBackend.whenReady(engine);
  let finishLoading;
  register('slow', new Promise((resolve) => (finishLoading = resolve)));
  const switching = tf.setBackend('slow');
  assert.equal(
    pinned.run(() => tf.add(1, 2).arraySync()),
    3,
  );
  assert.throws(() => tf.add(1, 2), /not yet been initialized/);
  finishLoading();
  await switching;
  assert.equal(pinned.successor().name, 'slow');
});
