// What is too costly to read is refused at once, and nothing that we write is refused.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { loadManifest } from '../../cache/load.ts';
import { mergeManifests, sameEnvironment } from '../../cache/merge.ts';

const good = JSON.parse(readFileSync(new URL('../fixtures/manifest-v1.json', import.meta.url)));
const [op] = good.ops;
const program = good.programs.find(({ draws }) => draws[0]?.inputs.length);
const [draw] = program.draws;
const many = (length, make) => Array.from({ length }, (_, index) => make(index));
const loadText = (text) => loadManifest('file', async () => new Response(text));

for (const [name, make] of Object.entries({
  'nested arrays': () => '['.repeat(8e6) + ']'.repeat(8e6),
  'nested objects': () => `${'{"a":'.repeat(2e6)}0${'}'.repeat(2e6)}`,
  'millions of objects': () => `[${'{},'.repeat(5e6)}0]`,
  'millions of keys': () => `{${'"a":0,'.repeat(2e6)}"a":0}`,
})) {
  test(`JSON of ${name} is refused unparsed`, async (t) => {
    const response = new Response(make());
    const parse = t.mock.method(JSON, 'parse', () => null);
    await assert.rejects(
      loadManifest('file', async () => response),
      /past the limit of \d+ (levels|values)/,
    );
    assert.equal(parse.mock.callCount(), 0);
  });
}

test('brackets, quotes and backslashes inside strings do not count as nesting', async () => {
  const programs = ['\\', `"${'['.repeat(999)}`, '{'.repeat(999)].map((source) => ({
    ...program,
    source,
  }));
  assert.deepEqual((await loadText(JSON.stringify({ ...good, programs }))).programs, programs);
});

test('an op with 4,097 outputs is kept whole', async () => {
  const wide = { ...good, ops: [{ ...op, outputShapes: many(4097, () => [1]) }] };
  assert.deepEqual(await loadText(JSON.stringify(mergeManifests(undefined, wide))), wide);
});

const long = 'x'.repeat(300);
const withInputs = (inputs) => ({
  programs: [{ ...program, source: 'a', draws: [{ ...draw, inputs }] }],
});
const withFlags = (flags) => ({ environment: { ...good.environment, flags } });
const sources = (count, text, draws) => ({
  programs: many(count, (index) => ({ ...program, source: index + text, draws })),
});

for (const [name, make] of Object.entries({
  '70,000 inputs': () => ({ ops: [{ ...op, inputShapes: many(70_000, () => []) }] }),
  'a rank of 33': () => ({ ops: [{ ...op, inputShapes: [many(33, () => 1)] }] }),
  'odd sizes': () => ({ ops: [-1, NaN, 0.5].map((size) => ({ ...op, inputShapes: [[size]] })) }),
  'a long kernel name': () => ({
    ops: [{ ...op, kernel: long }],
    programs: [{ ...program, source: 'a', kernel: long }],
  }),
  '33 textures in a draw': () => withInputs(many(33, () => draw.inputs[0])),
  'an odd sampler': () => withInputs([{ ...draw.inputs[0], name: 'a[0]' }]),
  'an empty source': () => ({ programs: [{ ...program, source: '' }] }),
  'odd flags': () => withFlags({ A: Infinity, B: long, C: null, [long]: 1, D: true }),
  '300 flags': () => withFlags(Object.fromEntries(many(300, (index) => [`F${index}`, true]))),
  'a long backend name': () => ({ environment: { ...good.environment, backend: long } }),
  'text that grows in JSON': () => sources(16, '\x01'.repeat(250_000), []),
  '20 MB of draws': () => {
    const inputs = many(32, () => ({ ...draw.inputs[0], name: 'x'.repeat(250) }));
    return sources(1000, '', [
      { ...draw, inputs },
      { ...draw, inputs: inputs.slice(1) },
    ]);
  },
  'millions of sizes': () => {
    const inputShapes = many(100, () => many(30, () => 1));
    return { ops: many(800, (index) => ({ ...op, kernel: `K${index}`, inputShapes })) };
  },
})) {
  test(`a merge with ${name} reads back, and keeps the latest good entries`, async () => {
    const odd = { ...good, ops: [], programs: [], ...make() };
    const merged = mergeManifests(undefined, {
      ...odd,
      ops: [...odd.ops, op],
      programs: [...odd.programs, program],
    });
    assert.deepEqual(await loadText(JSON.stringify(merged)), merged);
    assert.deepEqual([merged.ops.at(-1), merged.programs.at(-1)], [op, program]);
    assert.ok(sameEnvironment(merged.environment, odd.environment));
  });
}
