/**
 * Mesa's settings for tests, which assert no times. llvmpipe builds shaders in little over half the
 * time unoptimised. All tests must agree on these, since they are in the key of its disk cache.
 */
export const QUICK_DRIVER = { GALLIVM_PERF: process.env.GALLIVM_PERF ?? 'nopt' };
