import { SPECIALISED, spy } from './spy.js';
import { passTime, turns, until } from './wait.js';

/** Counts the specialised programs, and the draws of each tier, until the next call or the spec's end. */
export function watchSpecialised() {
  const { prototype } = WebGL2RenderingContext;
  const seen = {
    texts: [],
    links: 0,
    standIns: 0,
    general: 0,
    specialised: 0,
    families: new Set(),
  };
  const texts = new WeakMap();
  const drawn = new WeakSet();
  let current;
  stop();
  undo = [
    spy(prototype, 'attachShader', ([program, shader], gl) => {
      const text = gl.getShaderSource(shader);
      if (!text.includes(SPECIALISED)) return;
      texts.set(program, text);
      seen.links = seen.texts.push(text);
    }),
    spy(prototype, 'useProgram', ([program]) => (current = program)),
    spy(prototype, 'drawElements', () => {
      seen[texts.has(current) ? (drawn.has(current) ? 'specialised' : 'standIns') : 'general']++;
      if (texts.has(current)) seen.families.add(/family (\w+)/.exec(texts.get(current))[1]);
      drawn.add(current);
    }),
  ];
  return seen;
}

let undo = [];
const stop = () => undo.splice(0).forEach((restore) => restore());
afterEach(stop);

/** Runs frames, with idle time between them, until no more programs come. Some must have drawn. */
export async function untilSpecialised(frame, seen, mustDraw = true) {
  for (let run = 0; run < 3; run++) await frame();
  for (let quiet = 0; quiet < 4; quiet++) {
    const { links } = seen;
    passTime(1000);
    await turns();
    await until(() => seen.standIns >= seen.links);
    // The queue hooks the context for as long as it holds work.
    await until(() => !Object.keys(tf.backend().gpgpu.gl).length);
    if (seen.links > links) quiet = -1;
  }
  const { specialised } = seen;
  const last = await frame();
  if (mustDraw) expect(seen.specialised).toBeGreaterThan(specialised);
  return last;
}
