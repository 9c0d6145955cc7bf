import type { ProgramEntry, TextureFormat } from '../../../cache/manifest.js';
import {
  plainDevice,
  type Client,
  type Device,
  type LateUse,
  type WarningSink,
} from '../../device.js';
import { backendRemoved } from '../../error.js';
import { hook, type Undo } from '../../util/hook.js';
import { Listeners } from '../../util/listeners.js';
import { hasMethods } from '../../util/values.js';
import type { Draw, Variant } from '../../webgl/draw.js';
import { Gpu } from '../../webgl/gpu.js';
import { statesOf } from '../../webgl/stand-ins.js';
import { isRegistered, type Env } from '../engine.js';
import type { WebglBackend } from './backend.js';
import { OwnShaders } from './own-shaders.js';
import { captureDraws, keyExactly } from './programs.js';
import { captureReads } from './reads.js';
import { enlargeTextures } from './textures.js';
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
  if (hasMethods(backend.gpgpu.gl, 'fenceSync')) return new WebglDevice(backend, env);
  keyExactly(backend, (key, _getBinary, _call, stock) => stock(key));
  const message = 'WebGL 1 has no fences, so the page stalls while each shader compiles.';
  return plainDevice((client) => client.warn('WEBGL1', message));
}

/** TF.js's own recipe waits with this method, which knows only of TF.js's programs. */
function awaitCompileOnly(backend: WebglBackend, gpu: Gpu): Undo[] {
  if (!backend.checkCompileCompletionAsync) return [];
  return [hook(backend, 'checkCompileCompletionAsync', (original) => gpu.drained().then(original))];
}

/** Routes all GL work of TF.js's WebGL 2 backend through a `Gpu`, for as long as the backend lives. */
class WebglDevice implements Device {
  readonly language = 'glsl';
  readonly #backend: WebglBackend;
  readonly #gpu: Gpu;
  readonly #ownShaders: OwnShaders;
  readonly #missListeners = new Listeners<(use: LateUse) => void>();
  /** The programs that a replay has built, and no op has drawn with yet. */
  readonly #unused = new Set<string>();
  readonly #drawsFloat32: boolean;
  #genericShaders = false;
  #drawCount = 0;
  #isRemoved = false;

  constructor(backend: WebglBackend, env: Env) {
    const { gl } = backend.gpgpu;
    const gpu = (this.#gpu = new Gpu(gl, () => !!env.get('WEBGL_FENCE_API_ENABLED')));
    this.#backend = backend;
    for (const flag of CAPABILITIES) {
      if (isRegistered(env, `WEBGL_${flag}`)) env.get(`WEBGL_${flag}`);
    }
    this.#drawsFloat32 = !!env.get('WEBGL_RENDER_FLOAT32_CAPABLE');

    for (const { source, webGLProgram } of Object.values(backend.binaryCache)) {
      gpu.pool.adopt(source, webGLProgram);
    }

    this.#ownShaders = new OwnShaders(backend, env, gpu, this);
    gpu.atClose(
      ...captureDraws(backend, env, this),
      this.#ownShaders.hook(),
      ...enlargeTextures(backend, env, gpu, () => this.#genericShaders),
      ...captureUploads(backend, env, gpu),
      ...captureReads(backend, gpu),
      ...awaitCompileOnly(backend, gpu),
      hook(backend, 'dispose', (original) => {
        this.#isRemoved = true;
        gpu.close(backendRemoved());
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

  get window(): number {
    return this.#gpu.window;
  }

  get programCount(): number {
    return this.#gpu.pool.size;
  }

  get drawCount(): number {
    return this.#drawCount;
  }

  get isBusy(): boolean {
    return this.#gpu.isActive;
  }

  get isClosed(): boolean {
    return this.#isRemoved || this.#backend.gpgpu.gl.isContextLost();
  }

  useGenericShaders(on: boolean): void {
    this.#genericShaders = on;
  }

  deferMisses(on: boolean): void {
    this.#gpu.deferMisses(on);
  }

  join(client: Client): Undo {
    return this.#gpu.join(client);
  }

  warnLater(warnings: WarningSink): void {
    this.#gpu.warnLater(warnings);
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
    if (!this.#gpu.knows(entry.source)) this.#unused.add(entry.source);
    for (const state of statesOf(entry, this.#genericShaders && this.#gpu.enlarges)) {
      // A draw to a format that this device lacks would only be a GL error.
      const output = this.#drawsFloat32 ? state.output : state.output.replace('32', '16');
      this.#gpu.build(entry.source, { ...state, output: output as TextureFormat }, onFailure);
    }
  }

  buildCommon(isWanted: () => boolean, onStart?: (source: string) => void): void {
    const draws = this.#drawCount;
    const goesOn = (): boolean => isWanted() && this.#drawCount === draws && !this.isClosed;
    const left = this.#genericShaders ? this.#ownShaders.common() : [];
    const work = async (): Promise<void> => {
      for (let next; goesOn() && (next = left.shift());) {
        const [source, state] = next;
        if (!this.#gpu.knows(source)) {
          onStart?.(source);
          this.#unused.add(source);
        }
        await this.#gpu.buildAhead(source, state, goesOn);
      }
    };
    // Half the cores are left for the app, and for the download.
    const cores = globalThis.navigator?.hardwareConcurrency ?? 2;
    for (let lane = 0; lane < (this.#gpu.pool.linksInParallel ? cores / 2 : 1); lane++) void work();
  }

  has(source: string): boolean {
    return this.#gpu.pool.has(source);
  }

  wasRefused(source: string): boolean {
    return !!this.#gpu.pool.find(source)?.error;
  }

  onGpu(dataId: object): boolean {
    const { texData } = this.#backend;
    return texData.has(dataId) && !!texData.get(dataId).texture;
  }

  mustDownload(dataId: object): boolean {
    return this.onGpu(dataId) && !this.#backend.texData.get(dataId).values;
  }

  prepare(variant: Variant): void {
    this.#gpu.prepare(variant);
  }

  draw(draw: Draw, shapes: number[][]): void {
    const gpu = this.#gpu;
    const { source, state } = draw;
    const isFirstUse = this.#unused.delete(source);
    const isLate = !gpu.isWarming && (isFirstUse || !gpu.knows(source, state));
    const linked = isLate && !gpu.knows(source);
    this.#drawCount++;
    gpu.draw(draw);
    // Where the driver refused a shader of ours, the miss is TF.js's, which has drawn in its place.
    if (!isLate || this.wasRefused(source)) return;
    this.#missListeners.tell((listener) => listener({ source, state, linked, shapes }));
  }
}
