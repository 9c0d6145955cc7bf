import type { Urgency, Variant, Wish } from '../../build/wish.js';
import { plainDevice, type Device, type DeviceOwner, type Specialising } from '../../device.js';
import type { ProgramEntry } from '../../manifest.js';
import { hook, undoAll, type Undo } from '../../util/hook.js';
import { hasMethods } from '../../util/values.js';
import type { Draw } from '../../webgl/draw.js';
import { Gpu } from '../../webgl/gpu.js';
import { variantsOf } from '../../webgl/stand-ins.js';
import { isRegistered, peekFlag, type Env } from '../engine.js';
import type { WebglBackend } from './backend.js';
import { OwnShaders } from './own-shaders.js';
import { captureDraws, keyExactly } from './programs.js';
import { captureReads } from './reads.js';
import { enlargeTextures } from './textures.js';
import { captureUploads } from './uploads.js';

/**
 * TF.js evaluates these flags with GL calls at their first use, which could flush the queue, so we read them up
 * front.
 */
const CAPABILITIES = [
  'MAX_TEXTURE_SIZE',
  'MAX_TEXTURES_IN_SHADER',
  'DISJOINT_QUERY_TIMER_EXTENSION_VERSION',
  'RENDER_FLOAT32_CAPABLE',
  'DOWNLOAD_FLOAT_ENABLED',
  'FENCE_API_ENABLED',
];

export function webglDevice(backend: WebglBackend, env: Env, owner: DeviceOwner): Device {
  if (hasMethods(backend.gpgpu.gl, 'fenceSync')) return new WebglDevice(backend, env, owner);
  const hooks = keyExactly(backend, (key, _getBinary, _call, stock) => stock(key));
  const message = 'WebGL 1 has no fences, so the page stalls while each shader compiles.';
  return plainDevice({ code: 'WEBGL1', message }, () => undoAll(hooks));
}

async function drained({ queue }: Gpu): Promise<void> {
  await Promise.all([queue.drained(), queue.readsDone()]);
}

/**
 * TF.js's `checkCompileCompletionAsync` waits only for programs that TF.js linked, so it must wait for our queue
 * too.
 */
function awaitCompileOnly(backend: WebglBackend, gpu: Gpu): Undo[] {
  if (!backend.checkCompileCompletionAsync) return [];
  return [hook(backend, 'checkCompileCompletionAsync', (original) => drained(gpu).then(original))];
}

/** Routes all GL work of TF.js's WebGL 2 backend through a `Gpu`. */
class WebglDevice implements Device {
  readonly language = 'glsl';
  /**
   * A backlog of a few programs lets a model's JavaScript run while the driver builds, rather than by turns with
   * it.
   */
  readonly window = 8;
  readonly #backend: WebglBackend;
  readonly #gpu: Gpu;
  readonly #ownShaders: OwnShaders;
  readonly #owner: DeviceOwner;
  /** The programs that a replay has built, and no op has drawn with yet. */
  readonly #unused = new Set<string>();

  constructor(backend: WebglBackend, env: Env, owner: DeviceOwner) {
    const { policy } = owner;
    const { gl } = backend.gpgpu;
    const gpu = (this.#gpu = new Gpu(gl, owner, () => !!env.get('WEBGL_FENCE_API_ENABLED')));
    this.#backend = backend;
    this.#owner = owner;
    for (const flag of CAPABILITIES) {
      if (isRegistered(env, `WEBGL_${flag}`)) env.get(`WEBGL_${flag}`);
    }
    policy.verdicts.usesHalfFloats = () => !peekFlag(env, 'WEBGL_RENDER_FLOAT32_ENABLED');

    for (const { source, webGLProgram } of Object.values(backend.binaryCache)) {
      gpu.programs.adopt(source, webGLProgram);
    }

    this.#ownShaders = new OwnShaders(backend, env, gpu, policy, this);
    gpu.atClose(
      ...captureDraws(backend, env, this),
      this.#ownShaders.hook(),
      ...enlargeTextures(backend, gpu, () => policy.usesOwnShaders),
      ...captureUploads(backend, env, gpu),
      ...captureReads(backend, gpu, owner.calls),
      ...awaitCompileOnly(backend, gpu),
    );
  }

  get backlog(): number {
    return this.#gpu.builder.needed.variants.length;
  }

  get specialiser(): Specialising {
    return this.#gpu.specialiser;
  }

  guard(): Undo {
    this.#gpu.checkContext();
    return this.#gpu.context.guard();
  }

  inBackground<T>(work: () => T): T {
    return this.#gpu.work.inMode({ background: true }, work);
  }

  dryRun<T>(work: () => T): T {
    return this.#gpu.work.inMode({ dryRun: true }, work);
  }

  drained(): Promise<void> {
    return drained(this.#gpu);
  }

  wish(urgency: Urgency, entries: ProgramEntry[], isWanted?: () => boolean): Wish {
    const { builder, resources, work } = this.#gpu;
    for (const { source } of entries) if (!work.knows(source)) this.#unused.add(source);
    const variants = entries.flatMap((entry) => variantsOf(entry, resources));
    return builder.wish(urgency, variants, isWanted);
  }

  guess(): Wish {
    return this.wish('expected', this.#ownShaders.common(), () => this.#gpu.builder.isIdle);
  }

  assumeIdle(): void {
    this.#gpu.builder.assumeIdle();
  }

  has(source: string): boolean {
    return !!this.#gpu.programs.find(source);
  }

  wasRefused(source: string): boolean {
    return !!this.#gpu.programs.find(source)?.error;
  }

  onGpu(dataId: object): boolean {
    const { texData } = this.#backend;
    return texData.has(dataId) && !!texData.get(dataId).texture;
  }

  mustDownload(dataId: object): boolean {
    return this.onGpu(dataId) && !this.#backend.texData.get(dataId).values;
  }

  prepare(variant: Variant): void {
    this.#owner.calls.tell((call) => call.used(variant));
    this.#gpu.queue.submit({ run() {}, variant }, true);
  }

  draw(draw: Draw, shapes: number[][]): void {
    const gpu = this.#gpu;
    const { source, state } = draw;
    const isFirstUse = this.#unused.delete(source);
    const isLate = !gpu.work.isWarming && (isFirstUse || !gpu.work.knows(source, state));
    const linked = isLate && !gpu.work.knows(source);
    gpu.work.draw(draw);
    // If the driver refused our shader, TF.js's shader has drawn in its place, and that draw reported the miss.
    if (!isLate || this.wasRefused(source)) return;
    this.#owner.missed({ source, state, linked, shapes });
  }

  release(): void {
    const gpu = this.#gpu;
    if (!this.#owner.calls.error) {
      gpu.queue.flush();
      gpu.allocations.shrinkAll();
    }
    gpu.close();
  }
}
