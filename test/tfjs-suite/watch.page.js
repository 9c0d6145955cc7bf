// Watches WebGL from outside the library, to prove what drew and when.
import { MathBackendWebGL } from '@tensorflow/tfjs-backend-webgl';
import { spy } from '../support/spy.js';

const GL = WebGL2RenderingContext.prototype;
const DRAW_CALLS = Object.getOwnPropertyNames(GL).filter((name) =>
  /^draw(Arrays|Elements|RangeElements)/.test(name),
);

/** Every fragment shader that TF.js writes starts with these lines, indented just so. */
const STOCK_PREAMBLE = '\n    precision highp float;\n    precision highp int;\n';

/**
 * Makes a shader's results wrong by a little, whatever its own names are. The library's own check
 * would find that, so the fault spares sixteenths, which its known answers are.
 */
function withFault(source) {
  const [, output] = /\bout\s+(?:\w+p\s+)?vec4\s+(\w+)/.exec(source);
  return `${source.replace(/\bvoid\s+main\s*\(/, 'void soundMain(')}
    void main() {
      soundMain();
      ${output} *= 1.0 + 0.01 * step(0.01, abs(fract(16.0 * ${output} + 0.5) - 0.5));
    }`;
}

/**
 * Gives live counts: of the draws with our shaders and with TF.js's, of the draws that were held
 * back, and of our shaders. `refused` has the driver's log for each of ours that did not link,
 * and `stockRefused` for each of TF.js's that did not compile.
 */
export function watchGl({ plantFault }) {
  const counts = { ourDraws: 0, stockDraws: 0, heldDraws: 0, ourShaders: 0 };
  const seen = { ...counts, refused: [], stockRefused: [] };
  const [fragmentShaders, ourShaders] = [new WeakSet(), new WeakSet()];
  const ourShaderOf = new WeakMap();
  const programInUse = new WeakMap();
  const { createShader, shaderSource, getProgramParameter, getShaderParameter } = GL;

  GL.createShader = function (type) {
    const shader = createShader.call(this, type);
    if (shader && type === GL.FRAGMENT_SHADER) fragmentShaders.add(shader);
    return shader;
  };
  GL.shaderSource = function (shader, source) {
    const isOurs = fragmentShaders.has(shader) && !source.includes(STOCK_PREAMBLE);
    if (isOurs) {
      ourShaders.add(shader);
      seen.ourShaders++;
    }
    shaderSource.call(this, shader, isOurs && plantFault ? withFault(source) : source);
  };
  GL.getProgramParameter = function (program, name) {
    const value = getProgramParameter.call(this, program, name);
    if (name === GL.LINK_STATUS && !value && ourShaderOf.has(program)) {
      const log = this.getShaderInfoLog(ourShaderOf.get(program));
      seen.refused.push(log || this.getProgramInfoLog(program));
    }
    return value;
  };
  GL.getShaderParameter = function (shader, name) {
    const value = getShaderParameter.call(this, shader, name);
    if (name === GL.COMPILE_STATUS && !value && !ourShaders.has(shader)) {
      seen.stockRefused.push(this.getShaderInfoLog(shader));
    }
    return value;
  };
  spy(GL, 'attachShader', ([program, shader]) => {
    if (ourShaders.has(shader)) ourShaderOf.set(program, shader);
  });
  spy(GL, 'useProgram', ([program], gl) => programInUse.set(gl, program));

  // Stock TF.js draws before `runWebGLProgram` returns, so a draw after an `await` was held back.
  let justAsked = false;
  spy(MathBackendWebGL.prototype, 'runWebGLProgram', () => {
    justAsked = true;
    queueMicrotask(() => (justAsked = false));
  });
  for (const name of DRAW_CALLS) {
    spy(GL, name, (_, gl) => {
      seen[ourShaderOf.has(programInUse.get(gl)) ? 'ourDraws' : 'stockDraws']++;
      if (!justAsked) seen.heldDraws++;
    });
  }
  return seen;
}
