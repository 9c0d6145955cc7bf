// Until December 2025, ANGLE's Metal translator made `mix` with booleans a blend, which lets a NaN or
// an infinity through from the side that was not chosen. This stands in for Apple's devices.
const overloads = (type, choice) => `
  ${type} blend(${type} a, ${type} b, ${choice} c) { return a + (b - a) * ${type}(c); }
  ${type} blend(${type} a, ${type} b, ${type} c) { return mix(a, b, c); }`;
const BLEND = [
  overloads('float', 'bool'),
  ...[2, 3, 4].flatMap((n) => [
    overloads(`vec${n}`, `bvec${n}`),
    `vec${n} blend(vec${n} a, vec${n} b, float c) { return mix(a, b, c); }`,
  ]),
].join('');

/** Rewrites each shader so, for the enclosing `describe`. */
export function blendBooleanMix() {
  beforeEach(() => {
    const { prototype } = WebGL2RenderingContext;
    const { shaderSource } = prototype;
    const rewrite = (text) =>
      text.replaceAll(/\bmix\(/g, 'blend(').replace(/out vec4 outputColor;/, `$&${BLEND}\n`);
    spyOn(prototype, 'shaderSource').and.callFake(function (shader, text) {
      shaderSource.call(this, shader, /\bmix\(/.test(text) ? rewrite(text) : text);
    });
  });
}
