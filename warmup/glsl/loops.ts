// Rewrites the loops in our shaders, to add early exits or to unroll them. Every loop of ours counts an `int`
// from 0 up to a uniform. A "turn" is one iteration.
import { repeat } from './text.js';

const HEAD = /for ?\(int (\w+) ?= ?0; ?\w+ ?< ?(\w+); ?\w+\+\+\) ?\{/;
const EXIT = /if\(\w+\+1==\w+\)break;$/;
/**
 * The most copies of one loop's body. A small factor keeps the text short, and leaves some of `MAX_COPIES` for
 * other loops.
 */
const MAX_PER_TURN = 4;
/**
 * The limit on the product of a shader's unroll factors. Nine covers a 3x3 filter, and stays far below the 48
 * copies of a loop's body over which SwiftShader's compiler takes minutes.
 */
const MAX_COPIES = 9;
/** Bounds the work of rewriting a text from a manifest. None of our shaders has a quarter as many loops. */
const MAX_LOOPS = 64;

type Rewrite = (counter: string, bound: string, body: string) => string;

const depthChange = (character: string): number => +(character === '{') - +(character === '}');

/** Whether a text from a manifest is safe to rewrite: its braces balance, and it does not have too many loops. */
export function isWellFormed(code: string): boolean {
  let depth = 0;
  for (const [brace] of code.matchAll(/[{}]/g)) if ((depth += depthChange(brace)) < 0) return false;
  return !depth && loopBoundsIn(code).length <= MAX_LOOPS;
}

/** Applies `rewrite` to every loop, inner loops first. */
function rewriteLoops(code: string, rewrite: Rewrite): string {
  const loop = HEAD.exec(code);
  if (!loop) return code;
  const [head, counter, bound] = loop;
  const start = loop.index + head.length;
  let end = start;
  for (let depth = 1; depth; end++) {
    if (end === code.length) throw new Error('A loop of the shader has no end.');
    depth += depthChange(code[end]);
  }
  const body = rewriteLoops(code.slice(start, end - 1).replace(EXIT, ''), rewrite);
  const before = code.slice(0, loop.index) + rewrite(counter, bound, body);
  return before + rewriteLoops(code.slice(end), rewrite);
}

/**
 * llvmpipe and SwiftShader leave a loop only at its end. So when the test at the top fails, they run
 * the body once more with its results masked, unless a test at the bottom has ended the loop.
 */
const withExit: Rewrite = (i, bound, body) =>
  `for(int ${i}=0;${i}<${bound};${i}++){${body}if(${i}+1==${bound})break;}`;

export const withExits = (code: string): string => rewriteLoops(code, withExit);

export const loopBoundsIn = (code: string): string[] =>
  Array.from(code.matchAll(RegExp(HEAD, 'g')), ([, , bound]) => bound);

/**
 * Unrolls the loops whose bounds are known. Not every compiler unrolls a short loop by itself, and without that
 * it cannot fold the constants inside. A loop may call a function with another loop, so all loops share
 * `MAX_COPIES`.
 */
export function unroll(code: string, bounds: Map<string, number>): string {
  let allowance = MAX_COPIES;
  return rewriteLoops(code, (counter, bound, body) => {
    const turns = bounds.get(bound);
    if (!turns) return withExit(counter, bound, body);
    const most = HEAD.test(body) ? 1 : Math.min(allowance, MAX_PER_TURN);
    const perTurn = [turns, 4, 2, 1].find((count) => count <= most && !(turns % count))!;
    allowance /= perTurn;
    const copies = repeat(perTurn, (turn) => `{int ${counter}=${perTurn}*n+${turn};${body}}`);
    return perTurn < turns
      ? withExit('n', `${turns / perTurn}`, copies)
      : `{const int n=0;${copies}}`;
  });
}
