const NAMES = `ACTIVE_TEXTURE ALREADY_SIGNALED ARRAY_BUFFER ARRAY_BUFFER_BINDING BACK BLEND CCW
  CLAMP_TO_EDGE COLOR_ATTACHMENT0 COLOR_WRITEMASK CONDITION_SATISFIED CULL_FACE CULL_FACE_MODE
  CURRENT_PROGRAM CW DELETE_STATUS DEPTH_TEST DITHER DRAW_FRAMEBUFFER DRAW_FRAMEBUFFER_BINDING
  ELEMENT_ARRAY_BUFFER FLOAT FRAGMENT_SHADER FRAMEBUFFER FRONT_FACE LINK_STATUS NEAREST
  PACK_ALIGNMENT PACK_ROW_LENGTH PACK_SKIP_PIXELS PACK_SKIP_ROWS PIXEL_PACK_BUFFER
  PIXEL_PACK_BUFFER_BINDING PIXEL_UNPACK_BUFFER PIXEL_UNPACK_BUFFER_BINDING RASTERIZER_DISCARD
  READ_FRAMEBUFFER READ_FRAMEBUFFER_BINDING SAMPLER_BINDING SCISSOR_BOX SCISSOR_TEST STENCIL_TEST
  SYNC_GPU_COMMANDS_COMPLETE TEXTURE_2D TEXTURE_BINDING_2D TIMEOUT_EXPIRED UNPACK_ALIGNMENT
  UNPACK_FLIP_Y_WEBGL UNPACK_PREMULTIPLY_ALPHA_WEBGL UNPACK_ROW_LENGTH UNPACK_SKIP_PIXELS
  UNPACK_SKIP_ROWS VERTEX_ARRAY_BINDING VERTEX_SHADER VIEWPORT MAX_TEXTURE_IMAGE_UNITS
  MAX_VIEWPORT_DIMS R16F R32F RGBA16F RGBA32F RENDERER`.split(/\s+/);

const UNITS = 4;
/** A fence or a link on a thread is finished only at this poll. The link takes longer. */
const FENCE_POLLS = 2;
const LINK_POLLS = 3;

/** A browser answers these without asking the GPU process. */
const QUICK_QUERIES = /^MAX_|^TEXTURE_BINDING_2D$|^PIXEL_(UN)?PACK_BUFFER_BINDING$/;

/**
 * A WebGL 2 context that draws nothing, but keeps its state and notes each query that would block.
 * Its constants are their own names. A link, and a program's first draw, are slow work, which is
 * over once a later fence has signalled. A shader whose text holds "broken" does not link.
 */
export class FakeGl {
  canvas = new EventTarget();
  TEXTURE0 = 0;
  /** Each draw: its shader text, target, size and uniforms, and the state that it ran in. */
  draws = [];
  /** The same for the first draws that only build, which go to textures with a format. */
  standIns = [];
  /** The text of each program that was linked. */
  links = [];
  /** The queries that would have waited for the compiler. */
  blockingQueries = [];
  /** The programs that have not been deleted. */
  programs = new Set();
  fencesAreStuck = false;
  /** Called at each poll of a fence. */
  onPoll = () => {};
  #hasLinkThreads;
  #isLost = false;
  #slowIssued = 0;
  #slowFinished = 0;
  #state = {
    ACTIVE_TEXTURE: 0,
    SCISSOR_TEST: true,
    CULL_FACE: true,
    CULL_FACE_MODE: 'BACK',
    FRONT_FACE: 'CCW',
    COLOR_WRITEMASK: [true, true, true, true],
    VIEWPORT: [0, 0, 1, 1],
    SCISSOR_BOX: [0, 0, 1, 1],
    MAX_TEXTURE_IMAGE_UNITS: UNITS,
    MAX_VIEWPORT_DIMS: [4096, 4096],
  };

  constructor({ parallelCompile = false, renderer = 'Fake' } = {}) {
    this.#state.RENDERER = renderer;
    this.#hasLinkThreads = parallelCompile;
    for (const name of NAMES) {
      this[name] = name;
      if (/PACK_(ROW|SKIP)/.test(name)) this.#state[name] = 0;
      if (/ALIGNMENT/.test(name)) this.#state[name] = 4;
      if (/_WEBGL$/.test(name)) this.#state[name] = false;
    }
    for (const name of ['BLEND', 'DITHER', 'DEPTH_TEST', 'STENCIL_TEST', 'RASTERIZER_DISCARD']) {
      this.#state[name] = false;
    }
  }

  /** All that is set or bound, read without a query. */
  currentState() {
    return Object.fromEntries(Object.entries(this.#state).filter(([, value]) => value !== null));
  }

  lose({ withEvent = true } = {}) {
    this.#isLost = true;
    if (withEvent) this.canvas.dispatchEvent(new Event('webglcontextlost'));
  }

  isContextLost() {
    return this.#isLost;
  }

  getExtension(name) {
    const isThere = name === 'KHR_parallel_shader_compile' && this.#hasLinkThreads;
    return isThere ? { COMPLETION_STATUS_KHR: 'COMPLETION_STATUS_KHR' } : null;
  }

  getParameter(name) {
    if (this.#isLost) return null;
    if (!QUICK_QUERIES.test(name)) this.#roundTrip(name);
    const isPerUnit = name === 'TEXTURE_BINDING_2D' || name === 'SAMPLER_BINDING';
    return this.#state[isPerUnit ? `${name} ${this.#state.ACTIVE_TEXTURE}` : name] ?? null;
  }

  isEnabled(name) {
    return this.#state[name];
  }

  enable(name) {
    this.#state[name] = true;
  }

  disable(name) {
    this.#state[name] = false;
  }

  pixelStorei(name, value) {
    this.#state[name] = value;
  }

  activeTexture(unit) {
    this.#state.ACTIVE_TEXTURE = unit;
  }

  bindTexture(_target, texture) {
    this.#state[`TEXTURE_BINDING_2D ${this.#state.ACTIVE_TEXTURE}`] = texture;
  }

  bindSampler(unit, sampler) {
    this.#state[`SAMPLER_BINDING ${unit}`] = sampler;
  }

  bindBuffer(target, buffer) {
    // The element buffer belongs to the vertex array.
    if (target !== 'ELEMENT_ARRAY_BUFFER') this.#state[`${target}_BINDING`] = buffer;
  }

  bindFramebuffer(target, framebuffer) {
    if (target !== 'READ_FRAMEBUFFER') this.#state.DRAW_FRAMEBUFFER_BINDING = framebuffer;
    if (target !== 'DRAW_FRAMEBUFFER') this.#state.READ_FRAMEBUFFER_BINDING = framebuffer;
  }

  framebufferTexture2D(_target, _attachment, _kind, texture) {
    this.#state.DRAW_FRAMEBUFFER_BINDING.texture = texture;
  }

  texStorage2D(_target, _levels, format) {
    this.getParameter(this.TEXTURE_BINDING_2D).format = format;
  }

  shaderSource(shader, source) {
    shader.source = source;
  }

  createShader(type) {
    return { type };
  }

  createProgram() {
    const program = { uniforms: {} };
    this.programs.add(program);
    return program;
  }

  deleteProgram(program) {
    this.programs.delete(program);
    program.isDeleted = true;
  }

  attachShader(program, { type, source }) {
    if (type === 'FRAGMENT_SHADER') program.source = source;
  }

  linkProgram(program) {
    this.links.push(program.source);
    // A link on a thread of its own holds no fence up, so a fence says nothing about it.
    if (this.#hasLinkThreads) program.pollsLeft = LINK_POLLS;
    else this.#slowIssued++;
  }

  getProgramParameter(program, name) {
    if (name === 'COMPLETION_STATUS_KHR') return this.#isLost || --program.pollsLeft <= 0;
    if (this.#isLost) return null;
    if (name === 'DELETE_STATUS') return !!program.isDeleted;
    this.#roundTrip(name, program);
    return !program.source.includes('broken');
  }

  getShaderInfoLog({ source }) {
    return `Syntax error in ${source}`;
  }

  getAttribLocation(program) {
    this.#roundTrip('getAttribLocation', program);
    return 0;
  }

  /** A browser has the locations at hand once the link's status is known. */
  getUniformLocation(program, name) {
    if (program.pollsLeft > 0) this.#roundTrip('getUniformLocation', program);
    return name;
  }

  uniform1i(location, value) {
    this.#state.CURRENT_PROGRAM.uniforms[location] = value;
  }

  drawElements() {
    const state = this.currentState();
    const program = state.CURRENT_PROGRAM;
    if (!program.hasDrawn) this.#slowIssued++;
    program.hasDrawn = true;
    const { format } = state.DRAW_FRAMEBUFFER_BINDING.texture;
    this[format ? 'standIns' : 'draws'].push({
      source: program.source,
      output: state.DRAW_FRAMEBUFFER_BINDING.texture,
      size: state.SCISSOR_BOX.slice(2),
      uniforms: { ...program.uniforms },
      state,
    });
  }

  /** Whether the compiler is still at work on something that was issued. */
  isCompiling() {
    return this.#slowFinished < this.#slowIssued;
  }

  fenceSync() {
    return { after: this.#slowIssued, pollsLeft: FENCE_POLLS };
  }

  clientWaitSync(sync) {
    this.onPoll();
    if (this.fencesAreStuck || --sync.pollsLeft > 0) return 'TIMEOUT_EXPIRED';
    this.#slowFinished = Math.max(this.#slowFinished, sync.after);
    return 'CONDITION_SATISFIED';
  }

  #roundTrip(query, program) {
    if (this.isCompiling() || program?.pollsLeft > 0) this.blockingQueries.push(query);
    this.#slowFinished = this.#slowIssued;
    if (program) program.pollsLeft = 0;
  }

  static {
    const setters = {
      useProgram: 'CURRENT_PROGRAM',
      bindVertexArray: 'VERTEX_ARRAY_BINDING',
      cullFace: 'CULL_FACE_MODE',
      frontFace: 'FRONT_FACE',
      viewport: 'VIEWPORT',
      scissor: 'SCISSOR_BOX',
      colorMask: 'COLOR_WRITEMASK',
    };
    for (const [method, name] of Object.entries(setters)) {
      this.prototype[method] = function (...values) {
        this.#state[name] = values.length > 1 ? values : values[0];
      };
    }
    let count = 0;
    for (const kind of ['Buffer', 'Framebuffer', 'Sampler', 'Texture', 'VertexArray']) {
      this.prototype[`create${kind}`] = () => ({ name: `${kind} ${count++}` });
      this.prototype[`delete${kind}`] = () => {};
    }
    const ignored = `bufferData clear compileShader deleteShader deleteSync enableVertexAttribArray
      flush readPixels texImage2D texParameteri vertexAttribPointer`;
    for (const method of ignored.split(/\s+/)) this.prototype[method] = () => {};
  }
}
