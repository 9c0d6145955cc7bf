import { Constants } from './constants.js';
import type { Uniform } from './draw.js';
import { sizeOf, texelShape } from './layout.js';
import { liftSizes } from './lift.js';

/** How a tensor lies in its texture. */
export interface Operand {
  name: string;
  shape: number[];
  packed: boolean;
  /** In texels. Zero for a small input that is passed as a uniform. */
  width: number;
  height: number;
}

export interface Shader {
  source: string;
  uniforms: Uniform[];
}

/** The output's texel coordinates, padded on the left to rank 4. */
const AT = ['at_.x', 'at_.y', 'at_.z', 'at_.w'];

/**
 * Rewrites one of TF.js's shaders so that its text holds no shape. The kernel's own code stays, and
 * with it the arithmetic and the answers. What changes is the code that turns coordinates into
 * texels: it reads strides that were worked out on the CPU. Gives nothing for a shader that is not
 * laid out as we expect: helpers and uniforms, `getOutputCoords`, samplers, then the kernel's code.
 */
export function genericShader(
  source: string,
  userCode: string,
  inputs: Operand[],
  output: Operand,
): Shader | undefined {
  const helpersEnd = source.search(/\w+ getOutputCoords\(\)/);
  const operands = [...inputs, output];
  const kernel = withoutComments(userCode).replace(/\s+/g, ' ');
  if (helpersEnd < 0 || !source.endsWith(userCode) || /#|\b[IF]_\b/.test(kernel)) return;
  if (operands.some(({ shape }) => shape.length > 4 || !sizeOf(shape))) return;

  const constants = new Constants(
    Math.max(...operands.map(({ width, height, packed }) => width * height * (packed ? 4 : 1))),
  );
  const [code, setUp] = liftSizes(kernel, constants);
  const functions = [outputCoords(output), ...inputs.flatMap((x) => samplers(x, output, constants))]
    .filter(([name]) => new RegExp(`\\b${name} ?\\(`).test(kernel))
    .map(([, define]) => define())
    .join('\n');

  // A kernel that finds its own place in the texture may use every texel of it.
  const extent = [1, 1, 1, 1, ...texelShape(output.shape, output.packed)].slice(-4);
  const texels = /resultUV|gl_FragCoord/.test(kernel) ? 2 ** 30 : sizeOf(extent);
  const locate = [0, 1, 2].map((axis) => {
    const stride = sizeOf(extent.slice(axis + 1));
    return `${AT[axis]}=${constants.quotient('i', stride)};i-=${AT[axis]}*${constants.int(stride)};`;
  });
  // The discard never happens. A shader that may discard is compiled once by llvmpipe, not twice.
  const main = `void main(){int i=int(gl_FragCoord.y)*${constants.int(output.width)}+int(gl_FragCoord.x);
if(i<0)discard;outputColor=vec4(0);
if(i<${constants.int(texels)}){${locate.join('')}at_.w=i;${setUp}kernel_();}}`;
  const body = `ivec4 at_;${functions}\n${code.replace(/\bvoid main ?\(/, 'void kernel_(')}\n${main}`;
  return {
    source: `${helpersFor(source.slice(0, helpersEnd), body)}${constants.declarations}${body}`,
    uniforms: constants.uniforms,
  };
}

/** A GLSL function's name, and a way to write it. Only those that the kernel calls are written. */
type Definition = [name: string, define: () => string];

function outputCoords({ shape: { length: rank }, packed }: Operand): Definition {
  const type = rank > 1 ? `ivec${rank}` : 'int';
  const coords = AT.map((at, axis) => (packed && axis > 1 ? `2*${at}` : at)).slice(4 - rank);
  return [
    'getOutputCoords',
    () => `${type} getOutputCoords(){return ${type}(${coords.join() || 0});}`,
  ];
}

function samplers(input: Operand, output: Operand, constants: Constants): Definition[] {
  const { name, shape, packed, width } = input;
  const getter = `get${name[0].toUpperCase()}${name.slice(1)}`;
  const type = packed ? 'vec4' : 'float';
  const extent = texelShape(shape, packed);

  /** Statements that leave in `v` the texel at the given texel coordinates. */
  const fetch = (coords: string[]): string => {
    // As in TF.js, the coordinate of a dimension of size 1 is ignored, which is broadcasting.
    const terms = coords.map((coord, axis) => {
      const stride = extent[axis] > 1 ? sizeOf(extent.slice(axis + 1)) : 0;
      return `${coord}*${constants.int(stride)}`;
    });
    const index = terms.join('+') || '0';
    if (!width) return `float v=${name}${sizeOf(shape) > 1 ? `[${index}]` : ''};`;
    return `int i=${index}${packed ? '' : `+offset${name}`},y=${constants.quotient('i', width)};
${type} v=texelFetch(${name},ivec2(i-y*${constants.int(width)},y),0)${packed ? '' : '.r'};`;
  };

  const atCoords = (): string => {
    const params = shape.map((_, axis) => `c${axis}_`);
    const coords = params.map((c, axis) => (packed && axis >= shape.length - 2 ? `(${c}>>1)` : c));
    return `${type} ${getter}(${params.map((c) => `int ${c}`)}){${fetch(coords)}return v;}`;
  };

  const atOutput = (): string => {
    // The input is seen at rank 4, so that its rank is no part of the text.
    while (extent.length < 4) extent.unshift(1);
    const scale = packed === output.packed ? '' : packed ? '>>1' : '<<1';
    const coords = AT.map((at, axis) => (axis > 1 ? `(${at}${scale})` : at));
    const [columns, rows, clear] = lanes(shape, output.shape).map((on) => constants.int(+on));
    const spread = `v=${columns}>0?v.xxzz:v;v=${rows}>0?v.xyxy:v;v.zw=${clear}>0?vec2(0):v.zw;`;
    return `${type} ${getter}AtOutCoords(){${fetch(coords)}${packed ? spread : ''}return v;}`;
  };

  return [
    [getter, atCoords],
    [`${getter}AtOutCoords`, atOutput],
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

const withoutComments = (code: string): string => code.replace(/\/\/.*|\/\*[^]*?\*\//g, '');

/** TF.js's helpers, less the uniforms that `body` does not read: their types depend on shapes. */
function helpersFor(helpers: string, body: string): string {
  return withoutComments(helpers)
    .replace(/uniform i\w+ (\w+);/g, (line, name: string) => (body.includes(name) ? line : ''))
    .replace(/\s*\n\s*/g, '\n');
}
