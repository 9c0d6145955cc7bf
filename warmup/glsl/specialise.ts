import { unroll } from './loops.js';
import { MARK, SPECIALISED_MARK } from './revision.js';
import { DECLARATION, type Uniform } from './source.js';

const TEXTURE_SIZE = /textureSize\((\w+), ?0\)/g;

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
      /^[ib]/.test(type) ? `const ${type} ${name}=${type}(${values.get(name)});` : declaration,
    );
  return unroll(withConstants, values);
}
