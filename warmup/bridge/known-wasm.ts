// Written by scripts/known-wasm.js.

/** The builds of TF.js's WASM backend that the proof has run on, and the kernels that failed on each. */
export const KNOWN_WASM: [builds: string, unproven: string][] = [['g3zyx8', '']];
