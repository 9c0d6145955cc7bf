import { SPECIALISED, spy } from './spy.js';
import { onGl } from './backend.js';
import { passTime } from './wait.js';

/** What the library writes into the target of a draw of its own, before it draws. */
const SENTINEL = 77;

/**
 * Counts the specialised programs that are linked, those that have had the library's first draw, and the
 * app's draws with them, until the next call or the spec's end.
 */
export function watchSpecialised() {
  const { prototype } = WebGL2RenderingContext;
  const seen = { texts: [], links: 0, built: 0, specialised: 0, families: new Set() };
  const texts = new WeakMap();
  const built = new WeakSet();
  let current;
  let isCheck = false;
  const textOf = (gl, program) => {
    const shaders = () => gl.getAttachedShaders(program).map((it) => gl.getShaderSource(it));
    if (!texts.has(program)) texts.set(program, shaders().join(''));
    return texts.get(program);
  };
  stop();
  undo = [
    spy(prototype, 'attachShader', ([, shader], gl) => {
      const text = gl.getShaderSource(shader);
      if (text.includes(SPECIALISED)) seen.links = seen.texts.push(text);
    }),
    spy(prototype, 'useProgram', ([program]) => (current = program)),
    spy(prototype, 'texSubImage2D', (args) => (isCheck = args.at(-1)?.[0] === SENTINEL)),
    spy(prototype, 'drawElements', (_, gl) => {
      const text = current ? textOf(gl, current) : '';
      if (text.includes(SPECIALISED) && isCheck) {
        seen.built += !built.has(current);
        built.add(current);
      } else if (text.includes(SPECIALISED)) {
        seen.specialised++;
        seen.families.add(/family (\w+)/.exec(text)[1]);
      }
      isCheck = false;
    }),
  ];
  return seen;
}

let undo = [];
const stop = () => undo.splice(0).forEach((restore) => restore());
afterEach(stop);

/** Makes each wait for the GPU take `ms` on the library's clock, for a read and for a build alike, until the spec ends. */
export const slowGpu = (ms = 100) => onGl('fenceSync', () => passTime(ms));

/** Runs frames until `condition` holds, and gives how many that took. */
export async function loopUntil(frame, condition, most = 500) {
  for (let frames = 0; frames < most; frames++) {
    if (condition()) return frames;
    await frame();
  }
  throw new Error(`This never came true: ${condition}`);
}
