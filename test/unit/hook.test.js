import assert from 'node:assert/strict';
import { test } from 'node:test';
import { hook, undoAll, undoingAfter } from '../../warmup/util/hook.ts';

class Speaker {
  name = 'me';
  say(word) {
    return `${this.name}:${word}`;
  }
}

const wrap = (target, tag) => hook(target, 'say', (original, word) => `${tag}(${original(word)})`);

test('a hook wraps one object, and keeps `this` and the arguments', () => {
  const speaker = new Speaker();
  wrap(speaker, 'a');
  assert.equal(speaker.say('hi'), 'a(me:hi)');
  assert.equal(new Speaker().say('hi'), 'me:hi');
});

test('hooks come off in any order, and leave nothing behind', () => {
  for (const order of ['abc', 'acb', 'bac', 'bca', 'cab', 'cba']) {
    const speaker = new Speaker();
    const undos = new Map([...'abc'].map((tag) => [tag, wrap(speaker, tag)]));
    for (const tag of order) {
      undos.get(tag)();
      undos.delete(tag);
      const expected = [...undos.keys()].reduce((inner, on) => `${on}(${inner})`, 'me:hi');
      assert.equal(speaker.say('hi'), expected);
    }
    assert.ok(!Object.hasOwn(speaker, 'say'));
  }
});

test("an object's own method comes back, and a second undo does nothing", () => {
  const say = (word) => word;
  const speaker = { say };
  const undo = wrap(speaker, 'a');
  undo();
  assert.equal(speaker.say, say);
  wrap(speaker, 'b');
  undo();
  assert.equal(speaker.say('hi'), 'b(hi)');
});

test("somebody else's wrapper over ours stays, and keeps working", () => {
  const speaker = new Speaker();
  const undo = wrap(speaker, 'a');
  const captured = speaker.say;
  speaker.say = (word) => `theirs(${captured(word)})`;
  undo();
  assert.equal(speaker.say('hi'), 'theirs(me:hi)');
});

test('a later change to the prototype is seen', (t) => {
  const speaker = new Speaker();
  wrap(speaker, 'a');
  t.mock.method(Speaker.prototype, 'say', () => 'new');
  assert.equal(speaker.say('hi'), 'a(new)');
});

test('undo steps run once, last first, even if the work throws', () => {
  const ran = [];
  const steps = [1, 2, 3].map((step) => () => ran.push(step));
  assert.throws(() => undoingAfter(steps, () => JSON.parse('')), SyntaxError);
  undoAll(steps);
  assert.deepEqual(ran, [3, 2, 1]);
});
