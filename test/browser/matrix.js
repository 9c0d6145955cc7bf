// Which browsers run each spec file: those that can change its outcome.
//
// - `chromium` and `firefox` name their driver, llvmpipe, so their textures are enlarged. Firefox
//   cannot link in parallel.
// - `webkit` hides that name, so it takes the path of real GPUs. It has no idle callbacks.
// - `swiftshader` is Chromium on a second GL driver, and has the only WebGPU adapter.

const ENGINES = ['chromium', 'firefox', 'webkit'];

export const MATRIX = [
  // The values that shaders give depend on the browser's translator and on the driver.
  ['kernels chains probes restore', [...ENGINES, 'swiftshader']],
  ['arithmetic verdicts', ['chromium', 'swiftshader']],
  // These depend on an engine's WebGL, tasks, workers or storage.
  ['corpus waits shared-context storage-faults install', ENGINES],
  // These depend on whether links are parallel.
  ['queue misses', ['firefox', 'webkit']],
  ['tiers', ['chromium', 'firefox']],
  ['planning', ['chromium', 'webkit']],
  // These depend on an engine's storage, or its decoding of images.
  ['store records bridge-corners', ['chromium', 'firefox']],
  // These depend on whether textures are enlarged, or on the kind of canvas.
  ['own-shaders memory backends', ['chromium', 'webkit']],
  // Once over WebGL, and once over WebGPU.
  ['bridge-chains', ['firefox', 'swiftshader']],
  // These depend on TF.js and on us, and need only some WebGL.
  ['order wrappers sharing versions learning measure sequences apps', ['chromium']],
  ['bridge bridge-ops bridge-interleaving bridge-proof', ['chromium']],
  ['models replay photos kernel-mixes link-counts ownership', ['webkit']],
  ['functions faults diagnostics dynamic bridge-faults', ['firefox']],
  ['blend webgpu webgpu-bridge', ['swiftshader']],
].flatMap(([names, browsers]) => names.split(' ').map((name) => ({ name, browsers })));

/** Where there is no WebKit, as on macOS and Windows, Chromium takes the specs that would otherwise not run. */
export function specsFor(browser, hasWebkit = true) {
  const isOrphan = (browsers) => !hasWebkit && browser === 'chromium' && `${browsers}` === 'webkit';
  return MATRIX.filter(({ browsers }) => browsers.includes(browser) || isOrphan(browsers)).map(
    ({ name }) => name,
  );
}
