// Runs the cases in kernel-cases/. Each file there exports `{name: (draw) => tensorOrList}`, and a
// case whose bits may differ from stock's is `{run, tolerance}`.
import { random, readAll } from './corpus.js';
import { differs } from './expect.js';

const SIDES = [1, 2, 3, 4, 5, 7, 8];
const SPECIAL = [NaN, Infinity, -0, -Infinity, 0];
const SPECIAL_SHARE = 0.06;

/** The names of the case files, from Karma's list of what it serves. */
export const FAMILIES = Object.keys(globalThis.__karma__?.files ?? {}).flatMap(
  (path) => /\/kernel-cases\/([\w-]+)\.js$/.exec(path)?.[1] ?? [],
);

export async function casesOf(family) {
  const { default: cases } = await import(`./kernel-cases/${family}.js`);
  return Object.entries(cases).map(([name, it]) => ({ name, run: it, ...it }));
}

/** What a case draws its sizes and values from. A wild draw has the same sizes, and NaN, infinities and zeros. */
function drawFor(name, round, isWild) {
  const seed = [...name].reduce((sum, it) => (31 * sum + it.charCodeAt(0)) | 0, round);
  const [next, wild] = [random(seed), random(~seed)];
  const int = (least, most) => least + Math.floor(next() * (most - least + 1));
  const pick = (list) => list[int(0, list.length - 1)];
  let specials = round;
  const values = (shape) => {
    const length = tf.util.sizeFromShape(shape);
    // Each kind comes in turn, and every tensor has one. That is not its first value, since which index
    // stock's argMax gives for a NaN there depends on the compiler.
    const isSpecial = (index) =>
      index === Math.min(1, length - 1) || (index && wild() < SPECIAL_SHARE);
    const value = (_, index) => {
      const tame = 4 * next() - 2;
      return isWild && isSpecial(index) ? SPECIAL[specials++ % SPECIAL.length] : tame;
    };
    return tf.tensor(Float32Array.from({ length }, value), shape);
  };
  const shape = (rank) => Array.from({ length: rank }, () => pick(SIDES.slice(0, 11 - rank)));
  const onGpu = (sides) => {
    // As for a packed op's input. An op of its own would cost stock one more program.
    const x = values(sides);
    tf.backend().texData.get(x.dataId).isPacked = true;
    tf.backend().uploadToGPU(x.dataId);
    return x;
  };
  return { round, int, pick, shape, values, onGpu };
}

/** Counts the programs that run on the backend from now on: all, TF.js's texts, and changes of layout. */
export function countDraws() {
  const backend = tf.backend();
  const counts = { all: 0, stock: 0, layout: 0 };
  for (const [method, kind] of [
    ['runWebGLProgram', 'all'],
    ['getAndSaveBinary', 'stock'],
    ...['packTensor', 'unpackTensor', 'packedReshape'].map((name) => [name, 'layout']),
  ]) {
    const original = backend[method];
    backend[method] = (...args) => (counts[kind]++, original.apply(backend, args));
  }
  return counts;
}

/** Gives a round's outputs, or the error that it threw. With `counts`, also whether we drew it. */
export async function runCase({ name, run }, round, counts = {}, isWild = round % 2 === 1) {
  Object.assign(counts, { all: 0, stock: 0, layout: 0 });
  let outputs;
  try {
    outputs = [tf.tidy(() => run(drawFor(name, round, isWild)))].flat();
  } catch (error) {
    return { error: error.message };
  }
  // Most ops come with a change of layout, which counts only where TF.js's texts drew nothing.
  const isOurs = counts.all > counts.stock + (counts.stock ? counts.layout : 0);
  const kinds = outputs.map(({ dtype, shape }) => `${dtype}[${shape}]`).join();
  return { kinds, isOurs, values: await readAll(outputs) };
}

/** Says how a result differs from stock's. With no tolerance, even the sign of a zero counts. */
export function caseDiffers(actual, expected, tolerance) {
  if (actual.error !== expected.error) return `threw ${actual.error}, not ${expected.error}`;
  if (expected.error) return undefined;
  if (actual.kinds !== expected.kinds) return `gave ${actual.kinds}, not ${expected.kinds}`;
  const signs = ({ values }) => values.map((all) => Array.from(all, (x) => (x === 0 ? 1 / x : 0)));
  const difference =
    differs(actual.values, expected.values, tolerance) ??
    (tolerance ? undefined : differs(signs(actual), signs(expected)) && 'a zero has another sign');
  return difference && `${expected.kinds}: ${difference}`;
}

/**
 * Counts the ops that the library meets as new from now on. To recognise one it makes the program
 * again, through the `constructor` that this replaces.
 */
export function countRecognitions() {
  const backend = tf.backend();
  const { runWebGLProgram } = backend;
  const seen = { count: 0 };
  const construct = (Program, args) => (seen.count++, new Program(...args));
  const counting = new Map();
  backend.runWebGLProgram = (program, ...rest) => {
    const { constructor } = program;
    if (!counting.has(constructor)) {
      counting.set(constructor, new Proxy(constructor, { construct }));
    }
    program.constructor = counting.get(constructor);
    return runWebGLProgram.call(backend, program, ...rest);
  };
  return seen;
}
