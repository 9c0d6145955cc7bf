/**
 * The extensions through which an app can draw, or set state that our draws depend on. We enable them in order
 * to guard their methods. Enabling them does not change how anything draws.
 */
const NAMES = [
  'WEBGL_multi_draw',
  'WEBGL_draw_instanced_base_vertex_base_instance',
  'WEBGL_multi_draw_instanced_base_vertex_base_instance',
  'EXT_disjoint_timer_query_webgl2',
  'OES_draw_buffers_indexed',
  'EXT_clip_control',
  'WEBGL_polygon_mode',
] as const;

export interface Extensions extends Record<(typeof NAMES)[number], object | null> {
  OES_draw_buffers_indexed: OES_draw_buffers_indexed | null;
  EXT_clip_control: {
    CLIP_ORIGIN_EXT: GLenum;
    CLIP_DEPTH_MODE_EXT: GLenum;
    LOWER_LEFT_EXT: GLenum;
    clipControlEXT(origin: GLenum, depth: GLenum): void;
  } | null;
  WEBGL_polygon_mode: {
    POLYGON_MODE_WEBGL: GLenum;
    FILL_WEBGL: GLenum;
    polygonModeWEBGL(face: GLenum, mode: GLenum): void;
  } | null;
}

/**
 * A context returns the same extension object to every caller, so hooks on these objects see the app's calls
 * too.
 */
export const extensionsOf = (gl: WebGL2RenderingContext): Extensions =>
  Object.fromEntries(NAMES.map((name) => [name, gl.getExtension(name)])) as object as Extensions;
