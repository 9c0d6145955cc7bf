import { MARK } from '../glsl/revision.js';
import { isPowerOfTwo } from './layout.js';

/** Tricks that pay on one driver. None changes an answer, or the text that a manifest holds. */
export interface Driver {
  /** The side to allocate for a texture of which `side` texels are used. */
  allocatedSide(side: number): number;
  /** The text to compile for a shader. */
  tune(source: string): string;
}

export const ANY_DRIVER: Driver = { allocatedSide: (side) => side, tune: (source) => source };

const LLVMPIPE: Driver = {
  // It builds a program again for each mix of power-of-two sides among its textures.
  allocatedSide: (side) => (isPowerOfTwo(side) ? Math.max(3, side + 1) : side),
  tune(source) {
    if (!source.includes(MARK)) return source;
    // It builds a shader twice, for whole tiles and for edges, unless the shader may discard.
    const tuned = atStartOfMain(source, 'if(gl_FragCoord.x<0.)discard;');
    return /\bfor ?\(/.test(source) ? withUniformsHeld(tuned) : tuned;
  },
};

const atStartOfMain = (source: string, code: string): string =>
  source.replace(/void main\(\) ?\{/, `$&${code}`);

/**
 * llvmpipe reads a uniform anew, with a check of its bounds, in every turn of a loop. A copy that
 * seems to depend on the fragment stays in a register.
 */
function withUniformsHeld(source: string): string {
  let calls = '';
  const declared = source.replace(/uniform (?!sampler)(\w+) (\w+);/g, (uniform, type, name) => {
    calls += `hold_${name}();`;
    const hold = `void hold_${name}(){${name}_=gl_FragCoord.y<0.?${type}(0):${name};}`;
    return `${uniform}${type} ${name}_;${hold}\n#define ${name} ${name}_\n`;
  });
  return atStartOfMain(declared, calls);
}

export function driverOf(gl: WebGL2RenderingContext): Driver {
  const name = `${gl.getParameter(gl.RENDERER)}`;
  // Firefox names the driver outright, and logs a complaint about the extension.
  const info = name.startsWith('WebKit') && gl.getExtension('WEBGL_debug_renderer_info');
  const renderer = info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : name;
  return /llvmpipe/.test(renderer) ? LLVMPIPE : ANY_DRIVER;
}
