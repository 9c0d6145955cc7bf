import type { DrawState, ProgramEntry, TextureFormat } from '../../../cache/manifest.js';
import { plainDevice, type Device } from '../../device.js';
import type { Policy } from '../../policy.js';
import { hook, undoAll, type Undo } from '../../util/hook.js';
import { hasMethods } from '../../util/values.js';
import type { Draw, Variant } from '../../webgl/draw.js';
import { Gpu } from '../../webgl/gpu.js';
import { statesOf } from '../../webgl/stand-ins.js';
import { isRegistered, peekFlag, type Env } from '../engine.js';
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

export function webglDevice(backend: WebglBackend, env: Env, policy: Policy): Device {
  if (hasMethods(backend.gpgpu.gl, 'fenceSync')) return new WebglDevice(backend, env, policy);
  const hooks = keyExactly(backend, (key, _getBinary, _call, stock) => stock(key));
  const message = 'WebGL 1 has no fences, so the page stalls while each shader compiles.';
  return plainDevice({ code: 'WEBGL1', message }, () => undoAll(hooks));
}

/** TF.js's own recipe waits with this method, which knows only of TF.js's programs. */
function awaitCompileOnly(backend: WebglBackend, gpu: Gpu): Undo[] {
  if (!backend.checkCompileCompletionAsync) return [];
  return [hook(backend, 'checkCompileCompletionAsync', (original) => gpu.drained().then(original))];
}

/** Routes all GL work of TF.js's WebGL 2 backend through a `Gpu`. */
class WebglDevice implements Device {
  readonly language = 'glsl';
  readonly #backend: WebglBackend;
  readonly #gpu: Gpu;
  readonly #ownShaders: OwnShaders;
  readonly #policy: Policy;
  /** The programs that a replay has built, and no op has drawn with yet. */
  readonly #unused = new Set<string>();
  readonly #drawsFloat32: boolean;
  #drawCount = 0;

  constructor(backend: WebglBackend, env: Env, policy: Policy) {
    const { gl } = backend.gpgpu;
    const gpu = (this.#gpu = new Gpu(gl, policy, () => !!env.get('WEBGL_FENCE_API_ENABLED')));
    this.#backend = backend;
    this.#policy = policy;
    for (const flag of CAPABILITIES) {
      if (isRegistered(env, `WEBGL_${flag}`)) env.get(`WEBGL_${flag}`);
    }
    policy.verdicts.usesHalfFloats = () => !peekFlag(env, 'WEBGL_RENDER_FLOAT32_ENABLED');
    this.#drawsFloat32 = !!env.get('WEBGL_RENDER_FLOAT32_CAPABLE');

    for (const { source, webGLProgram } of Object.values(backend.binaryCache)) {
      gpu.cache.adopt(source, webGLProgram);
    }

    this.#ownShaders = new OwnShaders(backend, env, gpu, policy, this);
    gpu.atClose(
      ...captureDraws(backend, env, this),
      this.#ownShaders.hook(),
      ...enlargeTextures(backend, env, gpu, () => policy.usesOwnShaders),
      ...captureUploads(backend, env, gpu),
      ...captureReads(backend, gpu),
      ...awaitCompileOnly(backend, gpu),
    );
  }

  get backlog(): number {
    return this.#gpu.backlog;
  }

  get window(): number {
    return this.#gpu.window;
  }

  get buildsInParallel(): boolean {
    return this.#gpu.cache.linksInParallel;
  }

  get drawCount(): number {
    return this.#drawCount;
  }

  get isBusy(): boolean {
    return this.backlog > 0 || this.#gpu.isReading;
  }

  guard(): Undo {
    return this.#gpu.guard();
  }

  inBackground<T>(work: () => T): T {
    return this.#gpu.inBackground(work);
  }

  dryRun<T>(work: () => T): T {
    return this.#gpu.dryRunning(work);
  }

  async drained(): Promise<void> {
    await Promise.all([this.#gpu.drained(), this.#gpu.readsDone()]);
  }

  replay(entry: ProgramEntry, onFailure: () => void): void {
    for (const state of this.#statesToBuild(entry)) this.#gpu.build(entry.source, state, onFailure);
  }

  async buildAhead(entry: ProgramEntry, isWanted: () => boolean): Promise<void> {
    for (const state of this.#statesToBuild(entry)) {
      await this.#gpu.buildAhead(entry.source, state, isWanted);
    }
  }

  commonPrograms(): ProgramEntry[] {
    return this.#ownShaders.common();
  }

  has(source: string): boolean {
    return this.#gpu.cache.has(source);
  }

  wasRefused(source: string): boolean {
    return !!this.#gpu.cache.find(source)?.error;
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
    this.#policy.onMiss?.({ source, state, linked, shapes });
  }

  release(): void {
    const gpu = this.#gpu;
    if (!this.#policy.error) {
      gpu.flush('restore()');
      gpu.allocations.shrinkAll();
    }
    gpu.close();
  }

  #statesToBuild(entry: ProgramEntry): DrawState[] {
    if (!this.#gpu.knows(entry.source)) this.#unused.add(entry.source);
    // A draw to a format that this device lacks would only be a GL error.
    return statesOf(entry, this.#policy.wantsOwnShaders && this.#gpu.enlarges).map((state) => ({
      ...state,
      output: this.#drawsFloat32
        ? state.output
        : (state.output.replace('32', '16') as TextureFormat),
    }));
  }
}
