// Every loop of ours counts an `int` from 0 up to a uniform, and these rewrite such loops.
import { repeat } from './text.js';

const HEAD = /for ?\(int (\w+) ?= ?0; ?\w+ ?< ?(\w+); ?\w+\+\+\) ?\{/;
const EXIT = /if\(\w+\+1==\w+\)break;$/;
const MAX_PER_TURN = 4;
/** SwiftShader's compiler takes minutes over 48 copies of a loop's body. */
const MAX_COPIES = 9;
/** None of our shaders has a quarter as many. */
const MAX_LOOPS = 64;

type Rewrite = (counter: string, bound: string, body: string) => string;

const depthChange = (character: string): number => +(character === '{') - +(character === '}');

/** Whether a text that came from a file or the store is whole, and as simple as ours, so that it can be rewritten. */
export function isWellFormed(code: string): boolean {
  let depth = 0;
  for (const [brace] of code.matchAll(/[{}]/g)) if ((depth += depthChange(brace)) < 0) return false;
  return !depth && loopBoundsIn(code).length <= MAX_LOOPS;
}

/** Inner loops come first. */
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
 * Not every compiler unrolls a short loop by itself, and until then it folds nothing inside. One loop
 * may call another's function, so they all share one allowance of copies.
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
