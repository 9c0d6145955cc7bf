import type { ProgramEntry } from '../../cache/manifest.js';
import { plainDevice, type Client, type Device, type LateUse } from '../device.js';
import { WarmupError } from '../error.js';
import { hasMethods, hook, undoAll, type Undo } from '../util/hook.js';
import type { Draw } from '../webgl/draw.js';
import { sizeOf } from '../webgl/layout.js';
import { Pool } from '../webgl/pool.js';
import { Queue } from '../webgl/queue.js';
import { deleteStandIns, isLlvmpipe, standInDraw, statesOf } from '../webgl/stand-ins.js';
import { isRegistered, type Env } from './engine.js';
import { isRecognised, type WebglBackend } from './webgl-backend.js';
import { captureDraws, keyExactly } from './webgl-programs.js';
import { captureReads } from './webgl-reads.js';
import { captureUploads } from './webgl-uploads.js';

/** TF.js works these out with GL calls at their first use, which would force the queue. */
const CAPABILITIES = [
  'MAX_TEXTURE_SIZE',
  'MAX_TEXTURES_IN_SHADER',
  'DISJOINT_QUERY_TIMER_EXTENSION_VERSION',
  'RENDER_FLOAT32_CAPABLE',
  'DOWNLOAD_FLOAT_ENABLED',
  'FENCE_API_ENABLED',
];

export function webglDevice(backend: WebglBackend, env: Env, generic: boolean): Device {
  if (!isRecognised(backend)) {
    return plainDevice((client) =>
      client.warn(
        'UNKNOWN_INTERNALS',
        'This WebGL backend is not one we know: the page may freeze.',
      ),
    );
  }
  if (hasMethods(backend.gpgpu.gl, 'fenceSync')) return new WebglDevice(backend, env, generic);
  keyExactly(backend, (key, _getBinary, _call, stock) => stock(key));
  return plainDevice((client) =>
    client.warn('WEBGL1', 'WebGL 1 has no fences, so the page stalls while each shader compiles.'),
  );
}

/** Joins TF.js's WebGL 2 backend to a pool and a queue, for as long as the backend lives. */
class WebglDevice implements Device {
  readonly language = 'glsl';
  readonly missListeners = new Set<(use: LateUse) => void>();
  readonly pool: Pool;
  readonly queue: Queue;
  private readonly uneven: boolean;
  /** The tensor sizes in programs that TF.js compiled before we came. */
  private readonly stockSizes = new Set<number>();

  constructor(
    private readonly backend: WebglBackend,
    private readonly env: Env,
    public generic: boolean,
  ) {
    const { gl } = backend.gpgpu;
    const hooks: Undo[] = [];
    const pool = (this.pool = new Pool(gl));
    const queue = (this.queue = new Queue(pool, () => {
      undoAll(hooks);
      pool.programs.clear();
    }));
    this.uneven = generic && isLlvmpipe(gl);
    for (const flag of CAPABILITIES) {
      if (isRegistered(env, `WEBGL_${flag}`)) env.get(`WEBGL_${flag}`);
    }
    pool.onLink = (source) => queue.clients.forEach((client) => client.compiled(source));

    // What is warm already must stay so: it keeps its programs, and the layouts that they assume.
    for (const binary of Object.values(backend.binaryCache)) {
      Object.assign(pool.get(binary.source), { handle: binary.webGLProgram, borrowed: true });
      for (const info of [...binary.inShapeInfos, binary.outShapeInfo]) {
        this.stockSizes.add(sizeOf(info.logicalShape));
      }
    }

    const onLoss = (): void => queue.checkContext();
    gl.canvas.addEventListener('webglcontextlost', onLoss);
    hooks.push(
      () => gl.canvas.removeEventListener('webglcontextlost', onLoss),
      ...captureDraws(backend, env, this),
      ...captureUploads(backend, env, this),
      ...captureReads(backend, this),
      hook(backend, 'dispose', (original) => {
        const message = 'The backend was removed. Let the warm-up settle first, or abort it.';
        queue.close(new WarmupError('BACKEND_REMOVED', message));
        original();
      }),
    );
  }

  get backlog(): number {
    return this.queue.cold.size;
  }

  get programs(): number {
    return this.pool.programs.entries.size;
  }

  join(client: Client): Undo {
    this.queue.checkContext();
    if (!this.queue.error) return this.queue.join(client);
    client.fail(this.queue.error);
    return () => {};
  }

  drained(): Promise<void> {
    return this.queue.drained();
  }

  has(source: string): boolean {
    return this.pool.has(source);
  }

  onGpu(dataId: object): boolean {
    return this.backend.texData.has(dataId) && !!this.backend.texData.get(dataId).texture;
  }

  mustDownload(dataId: object): boolean {
    return this.onGpu(dataId) && !this.backend.texData.get(dataId).values;
  }

  mayReshape(shape: number[]): boolean {
    return this.uneven && !this.stockSizes.has(sizeOf(shape));
  }

  write(texture: WebGLTexture, upload: () => void): void {
    const run = (): void => {
      this.queue.spoiled.delete(texture);
      upload();
    };
    this.queue.submit(run, undefined, texture);
  }

  draw(draw: Draw, shapes: number[][]): void {
    const { pool, queue } = this;
    const { spoiled } = queue;
    const program = pool.programFor(draw);
    // A borrowed program has drawn already, and with this state, since its text holds its shapes.
    if (program.borrowed && !program.drawn.size) program.drawn.add(draw.state);
    const late = !queue.active && !program.drawn.has(draw.state);
    const linked = !program.handle;
    for (const client of queue.clients) {
      client.used(draw);
      // With half floats a draw may be the upload of a weight, which must be whole.
      if (client.sketching && this.env.get('WEBGL_RENDER_FLOAT32_ENABLED')) {
        draw.width = draw.height = 1;
      }
    }

    queue.submit(() => {
      const log = pool.draw(draw);
      const fault = log
        ? this.shaderFailed(log)
        : draw.inputs.map((texture) => spoiled.get(texture)).find(Boolean);
      if (fault) spoiled.set(draw.output, fault);
      else spoiled.delete(draw.output);
      if (log && late) throw fault;
      if (!log && pool.get(draw.source).error) this.warnOfFallback(draw);
    }, draw);
    if (late) for (const listener of this.missListeners) listener({ ...draw, linked, shapes });
  }

  replay(entry: ProgramEntry, onFailure: () => void): void {
    const { pool, queue } = this;
    const { source } = entry;
    for (const state of statesOf(entry, this.uneven)) {
      if (pool.get(source).drawn.has(JSON.stringify(state))) continue;
      const draw = queue.own(() => standInDraw(pool.gl, source, state));
      queue.submit(() => {
        if (!pool.isWarm(draw) && pool.draw(draw)) onFailure();
        deleteStandIns(pool.gl, draw);
      }, draw);
    }
  }

  private shaderFailed(log: string): WarmupError {
    this.queue.checkContext();
    const message = `A shader failed to compile; try another backend, or fix the kernel. ${log}`;
    const error = this.queue.error ?? new WarmupError('SHADER_FAILED', message);
    for (const client of this.queue.clients) client.fail(error);
    return error;
  }

  private warnOfFallback({ source }: Draw): void {
    const message = `TF.js's shader replaced one of ours: ${this.pool.get(source).error}`;
    for (const client of this.queue.clients) client.warn('GENERIC_SHADER_FAILED', message);
  }
}
