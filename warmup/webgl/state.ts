// Saves and restores the app's GL state around our deferred work.
import type { Extensions } from './extensions.js';

type Gl = WebGL2RenderingContext;

/** A piece of GL state that our work depends on or changes. */
interface StatePiece {
  read(): unknown;
  write(value: unknown): void;
  /** The value that our work needs. Absent for state that each command sets for itself. */
  needed?: unknown;
}

function piecesOf(gl: Gl, extensions: Extensions): StatePiece[] {
  const { OES_draw_buffers_indexed: indexed, EXT_clip_control: clip } = extensions;
  const { WEBGL_polygon_mode: polygons } = extensions;
  const parameter = <T>(name: GLenum, write: (value: T) => void, needed?: T): StatePiece => ({
    read: () => gl.getParameter(name),
    write: write as StatePiece['write'],
    needed,
  });
  const capability = (name: GLenum, needed: boolean): StatePiece => ({
    read: () => gl.isEnabled(name),
    write: (on) => (on ? gl.enable(name) : gl.disable(name)),
    needed,
  });
  const pixelStore = (name: GLenum, needed: number | boolean): StatePiece =>
    parameter(name, (value) => gl.pixelStorei(name, value), needed);
  const buffer = (name: GLenum, target: GLenum, needed?: null): StatePiece =>
    parameter<WebGLBuffer | null>(name, (value) => gl.bindBuffer(target, value), needed);
  const framebuffer = (name: GLenum, target: GLenum): StatePiece =>
    parameter<WebGLFramebuffer>(name, (value) => gl.bindFramebuffer(target, value));
  const onUnit = (unit: number, { read, write, needed }: StatePiece): StatePiece => ({
    read: () => (gl.activeTexture(gl.TEXTURE0 + unit), read()),
    write: (value) => (gl.activeTexture(gl.TEXTURE0 + unit), write(value)),
    needed,
  });
  const units = Array.from({ length: gl.getParameter(gl.MAX_TEXTURE_IMAGE_UNITS) }, (_, i) => i);
  type Four<T> = [T, T, T, T];

  return [
    // The active texture unit is saved first and restored last, since visiting each unit changes it.
    parameter<GLenum>(gl.ACTIVE_TEXTURE, (unit) => gl.activeTexture(unit)),
    ...units.flatMap((unit) =>
      [
        parameter<WebGLTexture>(gl.TEXTURE_BINDING_2D, (it) => gl.bindTexture(gl.TEXTURE_2D, it)),
        parameter<WebGLSampler | null>(gl.SAMPLER_BINDING, (it) => gl.bindSampler(unit, it), null),
      ].map((piece) => onUnit(unit, piece)),
    ),
    // The needed values match TF.js's own set-up, since a driver builds some of them into a program's machine
    // code.
    ...[gl.SCISSOR_TEST, gl.CULL_FACE].map((name) => capability(name, true)),
    // The app may have set these two for each draw buffer, and we draw only to the first.
    {
      ...capability(gl.BLEND, false),
      ...(indexed && { write: (on) => indexed[on ? 'enableiOES' : 'disableiOES'](gl.BLEND, 0) }),
    },
    parameter<Four<boolean>>(
      gl.COLOR_WRITEMASK,
      (mask) => (indexed ? indexed.colorMaskiOES(0, ...mask) : gl.colorMask(...mask)),
      [true, true, true, true],
    ),
    ...(clip ? [clipOrigin(gl, clip)] : []),
    ...(polygons
      ? [
          parameter<GLenum>(
            polygons.POLYGON_MODE_WEBGL,
            (mode) => polygons.polygonModeWEBGL(gl.FRONT_AND_BACK, mode),
            polygons.FILL_WEBGL,
          ),
        ]
      : []),
    ...[gl.DITHER, gl.DEPTH_TEST, gl.STENCIL_TEST, gl.RASTERIZER_DISCARD].map((name) =>
      capability(name, false),
    ),
    parameter<GLenum>(gl.CULL_FACE_MODE, (mode) => gl.cullFace(mode), gl.BACK),
    parameter<GLenum>(gl.FRONT_FACE, (mode) => gl.frontFace(mode), gl.CCW),
    ...[gl.UNPACK_FLIP_Y_WEBGL, gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL].map((name) =>
      pixelStore(name, false),
    ),
    ...[gl.UNPACK_ALIGNMENT, gl.PACK_ALIGNMENT].map((name) => pixelStore(name, 4)),
    ...[
      gl.UNPACK_ROW_LENGTH,
      gl.UNPACK_SKIP_ROWS,
      gl.UNPACK_SKIP_PIXELS,
      gl.PACK_ROW_LENGTH,
      gl.PACK_SKIP_ROWS,
      gl.PACK_SKIP_PIXELS,
    ].map((name) => pixelStore(name, 0)),
    buffer(gl.PIXEL_UNPACK_BUFFER_BINDING, gl.PIXEL_UNPACK_BUFFER, null),
    buffer(gl.PIXEL_PACK_BUFFER_BINDING, gl.PIXEL_PACK_BUFFER),
    buffer(gl.ARRAY_BUFFER_BINDING, gl.ARRAY_BUFFER),
    framebuffer(gl.DRAW_FRAMEBUFFER_BINDING, gl.DRAW_FRAMEBUFFER),
    framebuffer(gl.READ_FRAMEBUFFER_BINDING, gl.READ_FRAMEBUFFER),
    currentProgram(gl),
    parameter<WebGLVertexArrayObject>(gl.VERTEX_ARRAY_BINDING, (it) => gl.bindVertexArray(it)),
    parameter<Four<number>>(gl.VIEWPORT, (box) => gl.viewport(...box)),
    parameter<Four<number>>(gl.SCISSOR_BOX, (box) => gl.scissor(...box)),
  ];
}

function clipOrigin(gl: Gl, clip: NonNullable<Extensions['EXT_clip_control']>): StatePiece {
  const depthMode = gl.getParameter(clip.CLIP_DEPTH_MODE_EXT);
  return {
    read: () => gl.getParameter(clip.CLIP_ORIGIN_EXT),
    write: (origin) => clip.clipControlEXT(origin as GLenum, depthMode),
    needed: clip.LOWER_LEFT_EXT,
  };
}

/** A deleted program stays current, but passing it to `useProgram` is an error, so it is saved as null. */
const currentProgram = (gl: Gl): StatePiece => ({
  read() {
    const program = gl.getParameter(gl.CURRENT_PROGRAM);
    return program && !gl.getProgramParameter(program, gl.DELETE_STATUS) ? program : null;
  },
  write: (program) => gl.useProgram(program as WebGLProgram | null),
});

/** The app's GL state at one moment, so far as our work would depend on it or disturb it. */
export class StateSnapshot {
  readonly #gl: Gl;
  /** Each piece of state with the app's value, leaving out the pieces that already have the value that we need. */
  readonly #saved: [StatePiece, unknown][];

  /** A browser answers some of these queries only after all earlier commands, so it may block. */
  constructor(gl: Gl, extensions: Extensions) {
    this.#gl = gl;
    const all = piecesOf(gl, extensions).map((piece): [StatePiece, unknown] => [
      piece,
      piece.read(),
    ]);
    const [activeTexture, unit] = all[0];
    activeTexture.write(unit);
    this.#saved = all.filter(([{ needed }, value]) => `${needed}` !== `${value}`);
  }

  /** Runs `work` in the state that it needs, and then puts the app's back. */
  setAside<T>(work: () => T, isDeleted: (value: unknown) => boolean): T {
    for (const [{ needed, write }] of this.#saved) if (needed !== undefined) write(needed);
    try {
      return work();
    } finally {
      // A context that was lost before the snapshot gave null for everything.
      const saved = this.#gl.isContextLost() ? [] : [...this.#saved].reverse();
      for (const [{ write }, value] of saved) write(isDeleted(value) ? null : value);
    }
  }
}

/**
 * Runs calls that only make a texture or read a buffer, and puts back the bindings that they touch.
 * A browser answers these three queries at once.
 */
export function keepingBindings<T>(gl: Gl, work: () => T): T {
  const texture = gl.getParameter(gl.TEXTURE_BINDING_2D);
  const packBuffer = gl.getParameter(gl.PIXEL_PACK_BUFFER_BINDING);
  const unpackBuffer = gl.getParameter(gl.PIXEL_UNPACK_BUFFER_BINDING);
  if (unpackBuffer) gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
  try {
    return work();
  } finally {
    if (texture) gl.bindTexture(gl.TEXTURE_2D, texture);
    if (packBuffer) gl.bindBuffer(gl.PIXEL_PACK_BUFFER, packBuffer);
    if (unpackBuffer) gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, unpackBuffer);
  }
}
