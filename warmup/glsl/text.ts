// Helpers for writing the text of our shaders.

/** Marks GLSL. The build strips the comments and spaces from such a template. */
export const glsl = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values);

/** A general shader's body, which is written only when its key is new. */
export interface Text {
  /** The shader's family, which selects its case in `probe-cases.ts`. */
  family: string;
  key: string;
  write(): string;
}

/**
 * Declares a general shader. The arguments of `write` must be all that the text depends on, and never a tensor's
 * size.
 */
export const shaderText =
  <Dependencies extends (string | number | boolean)[]>(
    family: string,
    write: (...dependencies: Dependencies) => string,
  ) =>
  (...dependencies: Dependencies): Text => ({
    family,
    key: [family, ...dependencies].join('|'),
    write: () => write(...dependencies),
  });

/** Concatenates `count` generated pieces of code. */
export const repeat = (count: number, write: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => write(index)).join('');
