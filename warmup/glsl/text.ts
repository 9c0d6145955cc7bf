/** Marks GLSL. The build strips the comments and spaces from such a template. */
export const glsl = (parts: TemplateStringsArray, ...values: (string | number)[]): string =>
  String.raw({ raw: parts }, ...values);

/** A general shader's body, which is written only when its key is new. */
export interface Text {
  /** The name of its known-answer test, in `probes.ts`. */
  family: string;
  key: string;
  write(): string;
}

/** Declares a shader. `write` gets all that the text depends on, which is never a size. */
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

/** `count` pieces of code, one after the other. */
export const repeat = (count: number, write: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => write(index)).join('');
