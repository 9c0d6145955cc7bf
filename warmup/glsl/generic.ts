import { Constants, FLOAT_INDEX, ONE_STEP_DIVISION } from './constants.js';
import type { Uniform } from '../webgl/draw.js';
import { ownIm2Col } from './im2col.js';
import { sizeOf } from '../util/shapes.js';
import { texelShape } from '../webgl/layout.js';
import { liftSizes } from './lift.js';
import { AT, atRank4, outputCoords, samplers, type Operand } from './samplers.js';

/** A sampler for an input that has the output's layout, or is a vector. */
const DIRECT_SAMPLER = /^vec4 \w+AtOutCoords(?!.*xxzz)/;
const MATMUL_OR_DEPTHWISE = /getMatrixA|xTexelC/;

export interface Shader {
  source: string;
  /** Holds every size that the text no longer does. */
  uniform: Uniform;
}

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
  const texels = Math.max(...operands.map(({ width, height }) => width * height));
  let kernel = withoutComments(userCode).replace(/\s+/g, ' ');
  // Our names end in an underscore.
  if (helpersEnd < 0 || !source.endsWith(userCode) || /#|_\b/.test(kernel)) return;
  // TF.js's random numbers hash the interpolated position, down to its last bit.
  if (kernel.includes('random(')) return;
  if (texels >= FLOAT_INDEX || operands.some(({ shape }) => shape.length > 4 || !sizeOf(shape))) {
    return;
  }

  const constants = new Constants();
  kernel = ownIm2Col(kernel, output.shape, constants) ?? kernel;
  const [code, setUp] = liftSizes(kernel, constants, 4 * texels < ONE_STEP_DIVISION);
  const functions = [outputCoords(output), ...inputs.flatMap((x) => samplers(x, output, constants))]
    .filter(([name]) => new RegExp(`\\b${name} ?\\(`).test(kernel))
    .map(([, define]) => define());
  const isElementwise = kernel.length < 800 && functions.every((text) => DIRECT_SAMPLER.test(text));
  const isHot = isElementwise || MATMUL_OR_DEPTHWISE.test(kernel);
  const quotient = texels < ONE_STEP_DIVISION ? 'q' : 'q+floor((i-q*n)*perN)';
  const body = [
    // `i` is an index plus a half.
    `vec4 at_;float div_(float i,float n,float perN){float q=floor(i*perN);return ${quotient};}`,
    ...functions,
    code.replace(/\bvoid main ?\(/, 'void kernel_('),
    main(output, kernel, setUp, isHot, constants),
  ].join('\n');
  return {
    source: helpersFor(source.slice(0, helpersEnd), body) + constants.declarations + body,
    uniform: constants.uniform,
  };
}

/** Finds the texel's coordinates and runs the kernel. Texels past the tensor's end become zero. */
function main(
  output: Operand,
  kernel: string,
  setUp: string,
  isHot: boolean,
  constants: Constants,
): string {
  const { shape, packed, width, height } = output;
  const extent = atRank4(texelShape(shape, packed));
  // Where the rank is in the text anyway, the axes that it lacks need no work.
  const firstAxis = kernel.includes('getOutputCoords') ? 4 - shape.length : 0;
  const locate = AT.slice(0, 3).map((at, axis) => {
    if (axis < firstAxis) return `${at}=0.;`;
    const stride = sizeOf(extent.slice(axis + 1));
    const n = constants.float(stride);
    return `${at}=div_(i,${n},${constants.float(1 / stride)});i-=${at}*${n};`;
  });
  // A kernel that finds its own place in the texture may use every texel of it.
  const count = /resultUV|gl_FragCoord/.test(kernel) ? width * height : sizeOf(extent);
  const perSide = [width, height].map((side) => constants.float(1 / side));
  // The discard never happens. llvmpipe compiles a shader that may discard once, not twice, but then
  // spends longer on each texel, so the kernels that an inference spends its time in go without.
  const discard = isHot ? '' : 'if(i<0.)discard;';
  return `void main(){load_();resultUV=gl_FragCoord.xy*vec2(${perSide});vec2 p=floor(gl_FragCoord.xy);
float i=p.y*${constants.float(width)}+p.x+.5;${discard}outputColor=vec4(0);
if(i<${constants.float(count)}){${locate.join('')}at_.w=i-.5;${setUp}kernel_();}}`;
}

const withoutComments = (code: string): string => code.replace(/\/\/.*|\/\*[^]*?\*\//g, '');

/** TF.js's helpers, less the uniforms that `body` does not read: their types depend on shapes. */
function helpersFor(helpers: string, body: string): string {
  return withoutComments(helpers)
    .replace('in vec2 resultUV', 'vec2 resultUV')
    .replace(/uniform i\w+ (\w+);/g, (line, name: string) => (body.includes(name) ? line : ''))
    .replace(/\s*\n\s*/g, '\n');
}
