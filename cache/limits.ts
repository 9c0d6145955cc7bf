/** A manifest past any of these is refused. */
export const LIMITS = {
  bytes: 16 * 2 ** 20,
  /** How deep its JSON may nest, and how many of `[{,:` it may hold outside of strings. */
  depth: 256,
  marks: 2 ** 21,
  programs: 2048,
  ops: 8192,
  shapesPerOp: 2 ** 16,
  rank: 32,
  nameLength: 256,
  /** The entries of `flags`, and of `limits`. */
  settings: 256,
  sourceLength: 2 ** 18,
  drawsPerProgram: 64,
  texturesPerDraw: 32,
  textureSide: 64,
  recipesPerProgram: 256,
  integersPerRecipe: 256,
  recipeSide: 2 ** 15,
};

/** What the store keeps: the characters of shader text and the recipes in one record, and the whole. */
export const STORE_LIMITS = {
  sourcePerRecord: 4 * 2 ** 20,
  bytes: 16 * 2 ** 20,
  records: 64,
  recipesPerRecord: 256,
};
