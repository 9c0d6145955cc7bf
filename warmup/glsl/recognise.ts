// Works out which of our kernels, if any, can replace one of TF.js's programs.
import { as3D, sizeOf } from '../util/shapes.js';
import { MAX_INDEX, MAX_QUOTIENT } from './divide.js';
import { fingerprint, squash } from './fingerprint.js';
import type { Kernel, ProgramInfo } from './kernel.js';
import { KERNELS } from './kernels.js';
import { KNOWN_CLASSES } from './known-classes.js';

/** The class of a program. A minifier takes its name away, so we know it by what it writes. */
export type ProgramClass = new (...args: unknown[]) => {
  userCode: string;
  customUniforms?: unknown;
};

export interface Recognised {
  kernel: Kernel;
  args: unknown[];
}

/** The fingerprint of what a class writes for a kernel's example. TF.js's shape uniforms must be off. */
export function classFingerprint(kernel: Kernel, Program: ProgramClass): string {
  const { userCode, customUniforms = [] } = new Program(...kernel.example);
  return fingerprint(kernel.name + JSON.stringify(customUniforms) + userCode);
}

/**
 * Finds the kernel that a program is an instance of, and the arguments that made it. Nothing is
 * guessed: the class must be one that we know, and the arguments must give this very code again.
 * `withoutShapeUniforms` runs its work with that flag of TF.js's off. `kernelsByClass` is a memo.
 */
export function recognise(
  Program: ProgramClass,
  program: ProgramInfo,
  withoutShapeUniforms: <T>(work: () => T) => T,
  kernelsByClass = new WeakMap<ProgramClass, Kernel>(),
): Recognised | undefined {
  if (![...program.inputShapes, program.outputShape].every(isAddressable)) return;
  const isThis = (kernel: Kernel): boolean =>
    kernel.telltale.test(program.userCode) &&
    !!attempt(() =>
      KNOWN_CLASSES.has(withoutShapeUniforms(() => classFingerprint(kernel, Program))),
    );
  const kernel = kernelsByClass.get(Program) ?? KERNELS.find(isThis);
  if (!kernel) return;
  kernelsByClass.set(Program, kernel);
  return attempt(() => {
    const args = kernel.argumentsOf(program);
    const code = args && new Program(...args).userCode;
    const isSame =
      code === program.userCode || (!!code && squash(code) === squash(program.userCode));
    return isSame ? { kernel, args: args! } : undefined;
  });
}

/**
 * Whether `divide` is exact for every index into this shape. The last axis is a remainder, so it has no limit of
 * its own.
 */
function isAddressable(shape: number[]): boolean {
  const size = sizeOf(shape);
  const [batches, rows] = as3D(shape);
  // Padding makes a packed tensor up to four times as large.
  return size > 0 && 4 * size <= MAX_INDEX && Math.max(batches, rows) <= MAX_QUOTIENT;
}

/** Returns undefined if `work` throws, as an unknown class or version may do when given our arguments. */
function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
