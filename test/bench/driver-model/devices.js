// The devices that driver.c models, and the environment that makes a browser use it. Linux only.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { installDebianPackages, root } from '../../../scripts/setup.js';

/** `LINK_CORES: 0` makes a link block. A GPU takes no time, unless it is a `SLOW_GPU`. */
export const DEVICES = {
  'windows-chrome': {
    browser: 'chromium',
    costs: { LINK_MS: 60, HIT_MS: 2, LINK_CORES: 4, RENDERER: 'Modelled Direct3D11' },
  },
  'windows-firefox': {
    browser: 'firefox',
    costs: { LINK_MS: 60, HIT_MS: 2, RENDERER: 'Modelled Direct3D11' },
  },
  'android-chrome': {
    browser: 'chromium',
    costs: { LINK_MS: 100, HIT_MS: 4, RENDERER: 'Modelled Adreno' },
  },
  'mac-safari': {
    browser: 'webkit',
    costs: {
      LINK_MS: 30,
      FIRST_DRAW_MS: 30,
      HIT_MS: 4,
      LINK_CORES: 4,
      DRIVER_CACHE: 1,
      RENDERER: 'Modelled Metal',
    },
  },
  'slow-phone': {
    browser: 'chromium',
    costs: { LINK_MS: 100, HIT_MS: 4, SLOW_GPU: 1, RENDERER: 'Modelled Mali' },
  },
};

/** A program of ours costs twice a stock one, as it does under Direct3D's compiler. */
const DEFAULTS = { FIRST_DRAW_MS: 0, LINK_CORES: 0, DRIVER_CACHE: 0, SLOW_GPU: 0, OURS_FACTOR: 2 };

const FOLDER = `${root}.cache/driver-model`;
const NEEDED_FILES = ['/usr/bin/cc', '/usr/include/glvnd/libeglabi.h', '/usr/include/GL/glx.h'];

async function build() {
  if (!NEEDED_FILES.every(existsSync)) {
    await installDebianPackages([['gcc', 'libc6-dev', 'libglvnd-core-dev', 'libglvnd-dev']]);
  }
  mkdirSync(`${FOLDER}/mesa`, { recursive: true });
  const source = fileURLToPath(new URL('driver.c', import.meta.url));
  const compile = (name, ...flags) =>
    execFileSync('cc', ['-O2', '-shared', '-fPIC', ...flags, '-o', name, source, '-ldl'], {
      cwd: FOLDER,
    });
  compile('libGLX_model.so.0');
  compile('libEGL_model.so', '-DFOR_EGL');
  const vendor = { library_path: `${FOLDER}/libEGL_model.so` };
  writeFileSync(
    `${FOLDER}/egl.json`,
    JSON.stringify({ file_format_version: '1.0.0', ICD: vendor }),
  );
}

let building;

/** A cost that is set in this process's environment, such as `LINK_MS=300`, replaces the device's. */
export async function environmentOf(device) {
  await (building ??= build());
  const costs = Object.entries({ ...DEFAULTS, ...DEVICES[device].costs });
  return {
    ...Object.fromEntries(costs.map(([name, value]) => [name, process.env[name] ?? `${value}`])),
    // Mesa still compiles underneath the model, into this cache, which stays warm.
    WARM_MESA_CACHE: `${FOLDER}/mesa`,
    LD_LIBRARY_PATH: [FOLDER, process.env.LD_LIBRARY_PATH].filter(Boolean).join(':'),
    __GLX_VENDOR_LIBRARY_NAME: 'model',
    __EGL_VENDOR_LIBRARY_FILENAMES: `${FOLDER}/egl.json`,
  };
}
