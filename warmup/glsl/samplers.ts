import type { Constants } from './constants.js';
import { sizeOf } from '../util/shapes.js';
import { texelShape } from '../webgl/layout.js';

/** How a tensor lies in its texture. */
export interface Operand {
  name: string;
  shape: number[];
  packed: boolean;
  /** In texels. Zero for a small input that is passed as a uniform. */
  width: number;
  height: number;
}

/** A GLSL function's name, and a way to write it. Only those that a kernel calls are written. */
export type Definition = [name: string, define: () => string];

/** The output's texel coordinates, padded on the left to rank 4. */
export const AT = ['at_.x', 'at_.y', 'at_.z', 'at_.w'];

export const atRank4 = (extent: number[]): number[] => [1, 1, 1, 1, ...extent].slice(-4);

export function outputCoords({ shape: { length: rank }, packed }: Operand): Definition {
  const type = rank > 1 ? `ivec${rank}` : 'int';
  const coords = AT.map((at, axis) => (packed && axis > 1 ? `2.*${at}` : at)).slice(4 - rank);
  const define = (): string => `${type} getOutputCoords(){return ${type}(${coords.join() || 0});}`;
  return ['getOutputCoords', define];
}

/** The functions through which TF.js's kernels read an input: `getA(...)` and `getAAtOutCoords()`. */
export function samplers(input: Operand, output: Operand, constants: Constants): Definition[] {
  const { name, shape, packed, width, height } = input;
  const getter = `get${name[0].toUpperCase()}${name.slice(1)}`;
  const type = packed ? 'vec4' : 'float';
  const extent = texelShape(shape, packed);

  const sample = (uv: string): string =>
    `${type} v=textureLod(${name},${uv},0.)${packed ? '' : '.r'};`;

  /** Statements that leave in `v` the texel at the given texel coordinates. */
  function fetch(coords: string[], sizes: number[], broadcasts = !packed): string {
    // As in TF.js, the coordinate of a dimension of size 1 is ignored.
    const terms = coords.map((coord, axis) => {
      if (!broadcasts && axis === coords.length - 1) return `+${coord}`;
      return `+${coord}*${constants.float(sizes[axis] > 1 ? sizeOf(sizes.slice(axis + 1)) : 0)}`;
    });
    const index = `.5${terms.join('')}`;
    if (!width) return `float v=${name}${sizeOf(shape) > 1 ? `[int(${index})]` : ''};`;
    const [w, perW, perH] = [width, 1 / width, 1 / height].map((n) => constants.float(n));
    const place = `float i=${index}${packed ? '' : `+float(offset${name})`},y=div_(i,${w},${perW});`;
    return place + sample(`vec2((i-y*${w})*${perW},(y+.5)*${perH})`);
  }

  function atCoords(): string {
    const params = shape.map((_, axis) => `c${axis}_`);
    const isPair = (axis: number): boolean => packed && axis >= shape.length - 2;
    const coords = params.map((param, axis) => `float(${param}${isPair(axis) ? '>>1' : ''})`);
    return `${type} ${getter}(${params.map((p) => `int ${p}`)}){${fetch(coords, extent)}return v;}`;
  }

  /** The two commonest cases get code of their own. Any other input is seen at rank 4. */
  function texelAtOutput(): string {
    const spread = lanes(shape, output.shape);
    if (packed && output.packed) {
      const layout = (x: Operand): string =>
        `${[x.width, x.height, atRank4(texelShape(x.shape, true))]}`;
      if (!spread.includes(true) && layout(input) === layout(output)) return sample('resultUV');
      if (shape.length === 1 && shape[0] > 1) return `${fetch([AT[3]], extent)}v=v.xyxy;`;
    }
    const scale = packed === output.packed ? '' : packed ? '*.5' : '*2.';
    const coords = AT.map((at, axis) => (axis > 1 && scale ? `floor(${at}${scale})` : at));
    const code = fetch(coords, atRank4(extent), true);
    if (!packed) return code;
    const [columns, rows, clear] = spread.map((on) => constants.float(+on));
    return `${code}v=${columns}>0.?v.xxzz:v;v=${rows}>0.?v.xyxy:v;v.zw=${clear}>0.?vec2(0):v.zw;`;
  }

  return [
    [getter, atCoords],
    [`${getter}AtOutCoords`, () => `${type} ${getter}AtOutCoords(){${texelAtOutput()}return v;}`],
  ];
}

/**
 * How broadcasting fills a packed texel: copy the first column, copy the first row, clear the second
 * row. This follows TF.js in the padding lanes too, since a later kernel may read them.
 */
function lanes(input: number[], output: number[]): boolean[] {
  if (sizeOf(output) === 1) return [false, false, false];
  if (sizeOf(input) === 1) return [true, true, output.length === 1];
  if (input.length === 1) return [false, true, false];
  const spreads = (axis: number): boolean => input.at(axis) === 1 && output.at(axis)! > 1;
  return [spreads(-1), spreads(-2), false];
}
