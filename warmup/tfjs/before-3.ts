// How the engine of TF.js 1.3 to 2.8 differs from the later ones.

interface OldEngine {
  state: { activeScope: { name: string } | null };
}

/**
 * Before TF.js 3, `runKernelFunc` took separate arguments and not one object. In those releases the
 * engine, not the backend, counted the references to data.
 */
export const isBefore3 = (engine: object): boolean =>
  Object.getPrototypeOf(engine).runKernelFunc?.length > 4;

/**
 * Makes a `KernelCall` of the old arguments. Many kernels had no name, so the name of the op's
 * scope stands in.
 */
export const oldKernelCall = <Inputs>(
  { state }: OldEngine,
  [, inputs, , name, attrs]: unknown[],
): { kernelName: string; inputs: Inputs; attrs?: object } => ({
  kernelName: (name as string) ?? state.activeScope?.name ?? 'unnamed',
  inputs: inputs as Inputs,
  attrs: attrs as object,
});

/** Slice and concat could not be run by kernel name, but every tensor had them as methods. */
interface OldTensor<T> {
  slice(begin: number[], size: number[]): T;
  concat(others: T[]): T;
}

export const oldOps = <T>(tensor: T): OldTensor<T> => tensor as OldTensor<T>;
