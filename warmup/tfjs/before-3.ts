// How the engine of TF.js 1.3 to 2.8 differs from the later ones.

interface OldEngine {
  state: { activeScope: { name: string } | null };
}

/** `runKernelFunc` took a list of arguments, and the engine counted the references to data. */
export const isBefore3 = (engine: object): boolean =>
  Object.getPrototypeOf(engine).runKernelFunc?.length > 4;

/** Many kernels had no name, and the scope of their op stood in for it. */
export const oldKernelCall = <Inputs>(
  { state }: OldEngine,
  [, inputs, , name, attrs]: unknown[],
): { kernelName: string; inputs: Inputs; attrs?: object } => ({
  kernelName: (name as string) ?? state.activeScope?.name ?? 'unnamed',
  inputs: inputs as Inputs,
  attrs: attrs as object,
});

/** These two could not be run by their kernel's name, and every tensor had them as methods. */
interface OldTensor<T> {
  slice(begin: number[], size: number[]): T;
  concat(others: T[]): T;
}

export const oldOps = <T>(tensor: T): OldTensor<T> => tensor as OldTensor<T>;
