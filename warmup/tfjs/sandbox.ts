import type { Flags } from '../../cache/manifest.js';
import { WarmupError } from '../error.js';
import { hook, undoAll, type Undo } from '../util/hook.js';
import type { Backend, Engine } from './engine.js';
import { isWebgl, type WebglBackend } from './webgl-backend.js';
import { isWebgpu, type WebgpuBackend } from './webgpu-device.js';

/** TF.js works these out from `WEBGL_PACK`, once. */
const FOLLOW_PACK = /^WEBGL_(PACK_|LAZILY_UNPACK|CONV_IM2COL)/;

interface FullEngine extends Engine {
  registry: Record<string, Backend>;
  state: { numTensors: number; tensorInfo: WeakMap<object, { backend: Backend }> };
  backendNames(): string[];
  setBackend(name: string): Promise<boolean>;
  moveData(backend: Backend, dataId: object): void;
}

/** A backend on which nothing is compiled yet, neither by TF.js nor in any cache below it. */
export interface Sandbox {
  /** How many programs or pipelines it has made. */
  programs: number;
}

type Constructor<T> = new (resource?: unknown) => T;
const constructorOf = <T extends object>(value: T): Constructor<T> =>
  value.constructor as Constructor<T>;

export const backendNames = (engine: Engine): string[] => (engine as FullEngine).backendNames();
export const tensorCount = (engine: Engine): number => (engine as FullEngine).state.numTensors;

let turn: Promise<unknown> = Promise.resolve();

/**
 * Runs `work` with a cold twin of the named backend active and with `flags` set, then puts the app's
 * backend and flags back. The twin takes the name too, since kernels are registered by name.
 */
export function inSandbox<T>(
  engine: Engine,
  name: string,
  flags: Flags,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const result = turn.then(() => swapping(engine as FullEngine, name, flags, work));
  turn = Promise.allSettled([result]);
  return result;
}

async function swapping<T>(
  engine: FullEngine,
  name: string,
  flags: Flags,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const { backendName: appName, backend: appBackend, ENV: env } = engine;
  const undo: Undo[] = [() => void engine.setBackend(appName)];
  try {
    if (!(await engine.setBackend(name))) {
      throw new WarmupError('NO_BACKEND', `The backend "${name}" does not start here.`);
    }
    const { backend: real } = engine;
    const appFlags = env.flags;
    const isStale = (flag: string): boolean => 'WEBGL_PACK' in flags && FOLLOW_PACK.test(flag);
    const kept = Object.entries(appFlags).filter(([flag]) => !isStale(flag));
    env.flags = { ...Object.fromEntries(kept), ...flags };
    undo.push(() => (env.flags = appFlags));

    const sandbox = { programs: 0 };
    const twin = isWebgl(real)
      ? webglTwin(real, sandbox, undo)
      : isWebgpu(real)
        ? webgpuTwin(real, sandbox, undo)
        : real;
    engine.registry[name] = engine.backendInstance = twin;
    undo.push(() => (engine.registry[name] = real));
    if (twin !== appBackend) undo.push(returnData(engine, twin, appBackend));
    return await work(sandbox);
  } finally {
    undoAll(undo);
  }
}

/** Whatever the app makes or uses meanwhile lands on the twin. The result moves it back. */
function returnData(engine: FullEngine, twin: Backend, home: Backend): Undo {
  const { tensorInfo } = engine.state;
  const seen = new Set<object>();
  const hooks = [
    hook(tensorInfo, 'set', (original, dataId, info) => (seen.add(dataId), original(dataId, info))),
    hook(engine, 'moveData', (original, to, dataId) => (seen.add(dataId), original(to, dataId))),
  ];
  return () => {
    undoAll(hooks);
    for (const dataId of seen) {
      if (tensorInfo.get(dataId)?.backend === twin) engine.moveData(home, dataId);
    }
  };
}

/** Seven digits, which a float holds exactly and no coordinate reaches. */
const newSalt = (): number => 8_000_000 + Math.floor(8_000_000 * Math.random());

function webglTwin(real: WebglBackend, sandbox: Sandbox, undo: Undo[]): Backend {
  const { gl: appGl } = real.gpgpu;
  const canvas = globalThis.OffscreenCanvas
    ? new OffscreenCanvas(1, 1)
    : document.createElement('canvas');
  const type = (appGl.fenceSync as unknown) ? 'webgl2' : 'webgl';
  const gl = (canvas as OffscreenCanvas).getContext(
    type,
    appGl.getContextAttributes(),
  ) as typeof appGl;
  if (!gl) {
    throw new WarmupError('NO_BACKEND', 'No second WebGL context could be made to measure on.');
  }
  gl.disable(gl.DITHER);
  gl.enable(gl.SCISSOR_TEST);
  gl.enable(gl.CULL_FACE);

  // A test that no compiler can decide makes each shader new to every cache.
  const salt = newSalt();
  hook(gl, 'shaderSource', (original, shader, source) => {
    const output = /outputColor|gl_FragColor/.exec(source)?.[0];
    const salted = `${source.replace(/\bvoid main\s*\(/, 'void unsalted(')}
void main(){unsalted();if(gl_FragCoord.x==${salt}.)${output}.x=${salt}.;}`;
    original(shader, output ? salted : source);
  });
  hook(gl, 'linkProgram', (original, program) => (sandbox.programs++, original(program)));

  const Gpgpu = constructorOf(real.gpgpu);
  const twin = new (constructorOf(real))(new Gpgpu(gl));
  undo.push(() => {
    twin.dispose();
    // A new GPGPUContext makes its context TF.js's default one, and rebinds its index buffer.
    appGl.bindVertexArray?.(null);
    new Gpgpu(appGl);
    gl.getExtension('WEBGL_lose_context')?.loseContext();
  });
  return twin;
}

function webgpuTwin(real: WebgpuBackend, sandbox: Sandbox, undo: Undo[]): Backend {
  const { device, adapterInfo, thresholdToIncreaseWorkgroups } = real;
  const salt = newSalt();
  const twin = new (constructorOf(real))(device);
  undo.push(
    hook(device, 'createShaderModule', (original, descriptor) => {
      const test = `if (NumWorkgroups.z == ${salt}u) { return; }`;
      return original({
        ...descriptor,
        code: descriptor.code.replace('localId = LocalId;', `${test} $&`),
      });
    }),
    hook(device, 'createComputePipeline', (original, each) => (sandbox.programs++, original(each))),
    hook(
      device,
      'createComputePipelineAsync',
      (original, each) => (sandbox.programs++, original(each)),
    ),
    () => twin.dispose(),
  );
  return Object.assign(twin, { adapterInfo, thresholdToIncreaseWorkgroups });
}
