import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { decodeJson } from '../../cache/json.ts';
import { LIMITS, STORE_LIMITS } from '../../cache/limits.ts';
import { loadManifest } from '../../cache/load.ts';
import { mergeManifests } from '../../cache/merge.ts';
import { parseManifest } from '../../cache/parse.ts';
import { withJunk } from '../support/damage.js';

const text = readFileSync(new URL('../fixtures/manifest-v1.json', import.meta.url), 'utf8');
const good = JSON.parse(text);
const [program] = good.programs;
const withPrograms = (...programs) => ({ ...good, programs });
const withSources = (sources) => ({
  ...good,
  programs: sources.map((source) => ({ ...program, source })),
});

test('a version 1 manifest opens whole', () => {
  assert.deepEqual(parseManifest(good), good);
});

test('it reads the same with a byte-order mark, CRLF, other spacing, or in UTF-16', () => {
  const pretty = JSON.stringify(good, null, '\t').replaceAll('\n', '\r\n');
  const utf16 = () => Buffer.from(`\ufeff${pretty}`, 'utf16le');
  for (const bytes of [
    Buffer.from(`\ufeff${text}`),
    Buffer.from(pretty),
    utf16(),
    utf16().swap16(),
  ]) {
    assert.deepEqual(parseManifest(decodeJson(bytes)), good);
  }
});

test('each limit is refused by name', () => {
  const [draw] = program.draws;
  for (const [manifest, message] of [
    [{ ...good, version: 2 }, /version is 2/],
    [{ modelTopology: {} }, /format/],
    [withPrograms(...Array(LIMITS.programs + 1).fill(program)), /programs has 2049 entries/],
    [withSources(['x'.repeat(LIMITS.sourceLength + 1)]), /programs\[0\].source is past the limit/],
    [withSources(Array(100).fill('x'.repeat(LIMITS.sourceLength))), /limit of \d+ bytes/],
    [withPrograms({ ...program, draws: Array(65).fill(draw) }), /draws has 65/],
    [
      withPrograms({
        ...program,
        draws: [{ ...draw, inputs: [{ ...draw.inputs[0], width: 4096 }] }],
      }),
      /width .* 1 to 64/,
    ],
  ]) {
    assert.throws(() => parseManifest(manifest), message);
  }
});

test('an endless download is stopped at the limit, and a cut one is named', async () => {
  let sent = 0;
  const pull = (stream) => stream.enqueue(new Uint8Array(((sent += 2 ** 20), 2 ** 20)));
  await assert.rejects(
    loadManifest('big', async () => new Response(new ReadableStream({ pull }))),
    /at big .* limit/,
  );
  assert.ok(sent < 2 * LIMITS.bytes);
  await assert.rejects(
    loadManifest('cut', async () => new Response(text.slice(0, 999))),
    /cut short/,
  );
});

test('a mutated manifest is either refused with its path, or read into a valid one', () => {
  const JUNK = [
    null,
    undefined,
    -1,
    1.5,
    1e99,
    NaN,
    '',
    'x',
    true,
    [],
    {},
    [[]],
    { length: 1e9 },
    'RGBA8',
  ];
  const outcomes = { read: 0, refused: 0 };
  for (let seed = 0; seed < 3000; seed++) {
    const mutant = withJunk(good, JUNK, seed);
    let parsed;
    try {
      parsed = parseManifest(mutant);
    } catch (error) {
      assert.equal(error.constructor, Error, `seed ${seed}: ${error.stack}`);
      assert.match(error.message, /^(format|version|environment|ops|programs)/);
      outcomes.refused++;
      continue;
    }
    assert.deepEqual(parseManifest(JSON.parse(JSON.stringify(parsed))), parsed);
    outcomes.read++;
  }
  assert.ok(outcomes.read > 50 && outcomes.refused > 1000);
});

test('manifests merge by content, draw states too', () => {
  const other = { output: 'RGBA8', inputs: [] };
  const merged = mergeManifests(good, withPrograms({ ...program, draws: [other] }));
  assert.equal(merged.programs.length, good.programs.length);
  assert.deepEqual(merged.programs.at(-1).draws, [...program.draws, other]);
  assert.deepEqual(mergeManifests(good, good), good);
});

test('a merge past the limit drops what went unused longest', () => {
  const sources = Array.from({ length: 30 }, (_, i) => `${i}`.padEnd(LIMITS.sourceLength));
  const { programs } = mergeManifests(withSources(sources), withSources([sources[0]]));
  assert.equal(programs.length * LIMITS.sourceLength, STORE_LIMITS.sourcePerRecord);
  assert.deepEqual(
    programs.slice(-2).map(({ source }) => source.trim()),
    ['29', '0'],
  );
});

const fixture = (name) =>
  JSON.parse(readFileSync(new URL(`../fixtures/${name}.json`, import.meta.url), 'utf8'));
const planned = fixture('manifest-with-recipes');
const recipesOf = ({ programs }) => programs.flatMap(({ recipes = [] }) => recipes);

test("each release's manifest opens whole", () => {
  const stored = [
    fixture('record-with-usage').manifest,
    fixture('record-with-revision').net.manifest,
  ];
  for (const manifest of [...stored, planned]) assert.deepEqual(parseManifest(manifest), manifest);
  assert.ok(recipesOf(planned).length > 0);
});

test('a recipe past a limit is refused by name', () => {
  const [recipe] = recipesOf(planned);
  for (const [recipes, message] of [
    [Array(LIMITS.recipesPerProgram + 1).fill(recipe), /recipes has 257/],
    [[{ ...recipe, integers: ['0);}void f(){'] }], /recipes\[0\].integers\[0\]/],
    [[{ ...recipe, sides: [[1, 2 ** 16]] }], /sides\[0\]\[1\]/],
    [[{ ...recipe, work: -1 }], /work/],
  ]) {
    assert.throws(() => parseManifest(withPrograms({ ...program, recipes })), message);
  }
});

test('recipes that never come again stay within the cap, and fade away', () => {
  const entry = planned.programs.find(({ recipes }) => recipes?.length);
  const visit = (index, count) => {
    const recipes = Array.from({ length: count }, (_, i) => ({
      ...entry.recipes[0],
      integers: [index, i],
      work: 1e6,
    }));
    return { ...planned, programs: [{ ...entry, recipes }] };
  };
  let record;
  for (let index = 0; index < 50; index++) {
    record = mergeManifests(record, visit(index, 100));
    assert.ok(recipesOf(record).length <= STORE_LIMITS.recipesPerRecord);
    assert.equal(recipesOf(record)[0].integers[0], index);
  }
  for (let index = 0; index < 12; index++) record = mergeManifests(record, visit(0, 0));
  assert.deepEqual(recipesOf(record), []);
});
