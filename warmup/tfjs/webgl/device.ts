import type { ProgramEntry } from '../../../cache/manifest.js';
import { plainDevice, type Client, type Device, type LateUse } from '../../device.js';
import { WarmupError } from '../../error.js';
import { hook, type Undo } from '../../util/hook.js';
import { Listeners } from '../../util/listeners.js';
import { sizeOf } from '../../util/shapes.js';
import { hasMethods } from '../../util/values.js';
import type { Draw, Variant } from '../../webgl/draw.js';
import { Gpu } from '../../webgl/gpu.js';
import { isLlvmpipe, statesOf } from '../../webgl/stand-ins.js';
import { isRegistered, type Env } from '../engine.js';
import { isRecognised, type WebglBackend } from './backend.js';
import { captureDraws, keyExactly } from './programs.js';
import { captureReads } from './reads.js';
import { captureUploads } from './uploads.js';

/** TF.js works these out with GL calls at their first use, which would force the queue. */
const CAPABILITIES = [
  'MAX_TEXTURE_SIZE',
  'MAX_TEXTURES_IN_SHADER',
  'DISJOINT_QUERY_TIMER_EXTENSION_VERSION',
  'RENDER_FLOAT32_CAPABLE',
  'DOWNLOAD_FLOAT_ENABLED',
  'FENCE_API_ENABLED',
];

export function webglDevice(backend: WebglBackend, env: Env): Device {
  if (!isRecognised(backend)) {
    const message = 'This WebGL backend is not one we know: the page may freeze.';
    return plainDevice((client) => client.warn('UNKNOWN_INTERNALS', message));
  }
  if (hasMethods(backend.gpgpu.gl, 'fenceSync')) return new WebglDevice(backend, env);
  keyExactly(backend, (key, _getBinary, _call, stock) => stock(key));
  const message = 'WebGL 1 has no fences, so the page stalls while each shader compiles.';
  return plainDevice((client) => client.warn('WEBGL1', message));
}

/** Routes all GL work of TF.js's WebGL 2 backend through a `Gpu`, for as long as the backend lives. */
class WebglDevice implements Device {
  readonly language = 'glsl';
  readonly #backend: WebglBackend;
  readonly #gpu: Gpu;
  readonly #missListeners = new Listeners<(use: LateUse) => void>();
  readonly #isLlvmpipe: boolean;
  /** The tensor sizes in programs that TF.js compiled before we came. */
  readonly #stockSizes = new Set<number>();
  #genericShaders = false;

  constructor(backend: WebglBackend, env: Env) {
    const { gl } = backend.gpgpu;
    const gpu = (this.#gpu = new Gpu(gl));
    this.#backend = backend;
    this.#isLlvmpipe = isLlvmpipe(gl);
    for (const flag of CAPABILITIES) {
      if (isRegistered(env, `WEBGL_${flag}`)) env.get(`WEBGL_${flag}`);
    }

    // What is warm already must stay so: it keeps its programs, and the layouts that they assume.
    for (const binary of Object.values(backend.binaryCache)) {
      gpu.pool.adopt(binary.source, binary.webGLProgram);
      for (const info of [...binary.inShapeInfos, binary.outShapeInfo]) {
        this.#stockSizes.add(sizeOf(info.logicalShape));
      }
    }

    const mayReshape = (shape: number[]): boolean =>
      this.#unevenSides && !this.#stockSizes.has(sizeOf(shape));
    gpu.atClose(
      ...captureDraws(backend, env, this),
      ...captureUploads(backend, env, gpu, mayReshape),
      ...captureReads(backend, gpu),
      hook(backend, 'dispose', (original) => {
        const message = 'The backend was removed. Let the warm-up settle first, or abort it.';
        gpu.close(new WarmupError('BACKEND_REMOVED', message));
        original();
      }),
    );
  }

  get genericShaders(): boolean {
    return this.#genericShaders;
  }

  get backlog(): number {
    return this.#gpu.backlog;
  }

  get programCount(): number {
    return this.#gpu.pool.size;
  }

  get #unevenSides(): boolean {
    return this.#genericShaders && this.#isLlvmpipe;
  }

  useGenericShaders(on: boolean): void {
    this.#genericShaders = on;
  }

  join(client: Client): Undo {
    return this.#gpu.join(client);
  }

  onMiss(listener: (use: LateUse) => void): Undo {
    return this.#missListeners.add(listener);
  }

  inBackground<T>(work: () => T): T {
    return this.#gpu.inBackground(work);
  }

  sketch<T>(work: () => T): T {
    return this.#gpu.sketching(work);
  }

  drained(): Promise<void> {
    return this.#gpu.drained();
  }

  replay(entry: ProgramEntry, onFailure: () => void): void {
    for (const state of statesOf(entry, this.#unevenSides)) {
      this.#gpu.build(entry.source, state, onFailure);
    }
  }

  has(source: string): boolean {
    return this.#gpu.pool.has(source);
  }

  onGpu(dataId: object): boolean {
    const { texData } = this.#backend;
    return texData.has(dataId) && !!texData.get(dataId).texture;
  }

  mustDownload(dataId: object): boolean {
    return this.onGpu(dataId) && !this.#backend.texData.get(dataId).values;
  }

  link(variant: Variant): void {
    this.#gpu.pool.startLink(variant);
  }

  draw(draw: Draw, shapes: number[][]): void {
    const gpu = this.#gpu;
    const isMiss = !gpu.isActive && !gpu.pool.isWarm(draw);
    const linked = isMiss && !gpu.pool.find(draw);
    gpu.draw(draw);
    const { source, state } = draw;
    if (isMiss) this.#missListeners.tell((listener) => listener({ source, state, linked, shapes }));
  }
}
