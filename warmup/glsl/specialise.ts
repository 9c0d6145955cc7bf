import { unroll } from './loops.js';
import { MARK, SPECIALISED_MARK } from './revision.js';
import { DECLARATION, type Uniform } from './source.js';

const TEXTURE_SIZE = /textureSize\((\w+), ?0\)/g;

/**
 * Specialises a general text for one op. Integers, booleans and texture sizes become constants, so that the
 * compiler folds the branches and the addressing. Floats stay uniforms, because constant floats would let the
 * compiler regroup the arithmetic and change the result's bits. `sides` is indexed by texture unit.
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
