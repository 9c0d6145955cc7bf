/**
 * A manifest past any of these limits is refused, so that a bad file cannot exhaust time or memory.
 * Each is a bound chosen with room to spare, and not a measured size.
 */
export const LIMITS = {
  /** The size of the file, which is held in memory and parsed in one go. */
  bytes: 16 * 2 ** 20,
  /** How deep the JSON may nest. A manifest itself needs fewer than ten levels. */
  depth: 256,
  /**
   * How many of `[{,:` the JSON may hold outside of strings: one for every 8 bytes of the largest
   * file.
   */
  marks: 2 ** 21,
  /** Stock shaders may need a program for each op, so there is room for several large models. */
  programs: 2048,
  /** Many ops can share one program, so more ops are allowed than programs. */
  ops: 8192,
  /** A kernel such as `Concat` or `Unpack` may have thousands of inputs or outputs. */
  shapesPerOp: 2 ** 16,
  /** TF.js's GPU kernels mostly stop at rank 6, so real shapes are far shorter. */
  rank: 32,
  /** The length of a kernel's name, a flag or any other short string. */
  nameLength: 256,
  /**
   * How many entries `flags` may have, and `limits` too. Only settings that shape shader text are
   * listed.
   */
  settings: 256,
  /** The characters in one shader's text, which is a sixty-fourth of the largest file. */
  sourceLength: 2 ** 18,
  /** The draw states of one program. A replay may draw once for each. */
  drawsPerProgram: 64,
  /** Twice the 16 texture units that WebGL 2 guarantees to a fragment shader. */
  texturesPerDraw: 32,
  /**
   * A draw state's texture sides are small stand-ins, so a replay never needs large textures for
   * them.
   */
  textureSide: 64,
  /** As many recipes as a record holds, since all of them may belong to one program. */
  recipesPerProgram: 256,
  /** A recipe has only the values of one program's integer and boolean uniforms. */
  integersPerRecipe: 256,
  /** A recipe's texture sides are real, so the bound is as large as a GPU's largest texture. */
  recipeSide: 2 ** 15,
};

/** How much the store keeps, so that it takes a small share of the site's storage quota. */
export const STORE_LIMITS = {
  /**
   * The characters of shader text in one record: a quarter of the store, so that several records
   * fit.
   */
  sourcePerRecord: 4 * 2 ** 20,
  /**
   * The size of all records together. Pruning reads every record, so the total must fit easily in
   * memory.
   */
  bytes: 16 * 2 ** 20,
  /** The number of records, chosen with room to spare for the models of one site. */
  records: 64,
  /** The recipes in one record. A device has no more specialised programs than this. */
  recipesPerRecord: 256,
};
