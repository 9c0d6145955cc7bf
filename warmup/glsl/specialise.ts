import type { Uniform } from '../webgl/draw.js';
import { MARK, SPECIALISED_MARK } from './revision.js';
import { DECLARATION } from './source.js';
import { repeat } from './text.js';

const TEXTURE_SIZE = /textureSize\((\w+), ?0\)/g;
const LOOP_HEAD = /for ?\(int (\w+) ?= ?0; ?\w+ ?< ?(\w+); ?\w+\+\+\) ?\{/;
const MAX_PER_TURN = 4;
/** SwiftShader's compiler takes minutes over 48 copies of a loop's body. */
const MAX_COPIES = 9;

/**
 * A general text made for one op: its integers, booleans and texture sizes become constants, so that
 * the compiler folds the branches and the addressing. Floats stay uniforms. As constants they would
 * let it regroup the arithmetic, and so change the bits. `sides` are by texture unit.
 */
export function specialise(text: string, uniforms: Uniform[], sides: number[][]): string {
  const values = new Map(uniforms.map(([name, , value]) => [name, value as number]));
  const withConstants = text
    .replace(MARK, SPECIALISED_MARK)
    .replace(TEXTURE_SIZE, (_, sampler) => `ivec2(${sides[values.get(sampler)!]})`)
    .replace(DECLARATION, (declaration, type, name) =>
      /^[ib]/.test(type)
        ? `const ${type} ${name}=${type}(${values.get(name) ?? 255});`
        : declaration,
    );
  return unroll(withConstants, values);
}

/**
 * Not every compiler unrolls a short loop by itself, and until then it folds nothing inside. Inner
 * loops come first. One loop may call another's function, so they all share one allowance of copies.
 */
function unroll(text: string, bounds: Map<string, number>): string {
  let allowance = MAX_COPIES;
  const unrolled = (code: string): string => {
    const loop = LOOP_HEAD.exec(code);
    if (!loop || !bounds.has(loop[2])) return code;
    const [head, counter, bound] = loop;
    const start = loop.index + head.length;
    let end = start;
    for (let depth = 1; depth; end++) depth += { '{': 1, '}': -1 }[code[end]] ?? 0;
    const body = unrolled(code.slice(start, end));
    const turns = bounds.get(bound)!;
    const most = body.includes('for(') ? 1 : Math.min(allowance, MAX_PER_TURN);
    const perTurn = [turns, 4, 2, 1].find((count) => count && count <= most && !(turns % count))!;
    allowance /= perTurn;
    const copies = repeat(perTurn, (turn) => `{int ${counter}=${perTurn}*n+${turn};${body}`);
    const written = `${perTurn === turns ? '{const int n=0;' : `for(int n=0;n<${turns / perTurn};n++){`}${copies}}`;
    return code.slice(0, loop.index) + written + unrolled(code.slice(end));
  };
  return unrolled(text);
}
