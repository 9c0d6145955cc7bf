import { Lru } from '../util/lru.js';

/** Marks GLSL. The build strips the comments and spaces from such a template. */
export const glsl = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values);

/** Variants of one shader that are remembered. An op's own code can be one of the dependencies. */
const MAX_VARIANTS = 256;

/**
 * Declares a shader. `write` gets all that the text depends on, which is never a size, and runs
 * once for each set of those. So a new shape builds no text.
 */
export function shaderText<Dependencies extends (string | number | boolean)[]>(
  write: (...dependencies: Dependencies) => string,
): (...dependencies: Dependencies) => string {
  const texts = new Lru<string>(MAX_VARIANTS);
  return (...dependencies) => {
    const key = dependencies.join('|');
    return texts.peek(key) ?? texts.set(key, write(...dependencies));
  };
}

/** `count` pieces of code, one after the other. */
export const repeat = (count: number, write: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => write(index)).join('');
