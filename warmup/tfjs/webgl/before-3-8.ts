// How the WebGL backend of TF.js 1.3 to 3.7 differs from the later ones.
import { squash } from '../../glsl/fingerprint.js';
import type { ProgramClass } from '../../glsl/recognise.js';
import { isRegistered, type Env } from '../engine.js';
import type { Call, TensorInfo, WebglBackend } from './backend.js';
import { drawRecorder } from './stand-in-gpgpu.js';

/** Detects TF.js before 3.8 by the absence of a flag that 3.8 introduced. */
export const isBefore38 = (env: Env): boolean =>
  isRegistered(env, 'WEBGL_PACK') && !isRegistered(env, 'TOPK_K_CPU_HANDOFF_THRESHOLD');

const OLD_MATMUL = /getMatrixA\(rc\.x/;
const OLD_IM2COL = /mod\(float\(blockIndex\)/;
const IM2COL_SIZES =
  /blockIndex\/\((\d+)\)\)\*(\d+)-(\d+);d0=offsetY\+(\d+)\*\(pos\/(\d+).*?\*(\d+)\.-(\d+)\.\);d1=offsetX\+(\d+)/;

/**
 * The values of a program's custom uniforms, in the form that TF.js 3.8 and later pass them. Before 3.8, a
 * program set its uniforms in a callback, and the im2col program had its sizes in its code.
 */
export function customOf({ program, inputs, custom }: Call): number[][] {
  if (typeof custom === 'function') {
    const values: number[][] = [];
    const gpgpu = drawRecorder(({ uniforms }) => {
      values.push(...uniforms.map(([, , ...given]) => given.flat() as number[]));
    });
    gpgpu.setOutputMatrixTexture();
    custom(gpgpu);
    gpgpu.executeProgram();
    return values;
  }
  const sizes =
    !custom && OLD_IM2COL.test(program.userCode) && IM2COL_SIZES.exec(squash(program.userCode));
  if (!sizes) return custom || [];
  const [, width, down, top, rowGap, taps, across, left, columnGap] = sizes.map(Number);
  const [{ shape }] = inputs;
  return [shape, [top, left], [down, across], [rowGap, columnGap], [shape[2]], [taps], [width]];
}

/**
 * Wraps an old matMul or im2col class to take the arguments of later releases. `code` is any `userCode` of that
 * class.
 */
export function withNewArguments(Program: ProgramClass, code: string): ProgramClass {
  const isMatMul = OLD_MATMUL.test(code);
  if (!isMatMul && !OLD_IM2COL.test(code)) return Program;
  return function (first: unknown, second: { inShape: number[] }, ...rest: unknown[]) {
    return isMatMul ? new Program(first, ...rest) : new Program(first, second.inShape, second);
  } as object as ProgramClass;
}

/** Frees an intermediate tensor. Before TF.js 2, a backend counted no references, and had only `disposeData`. */
export const disposeTemporary = (backend: WebglBackend, info: TensorInfo): void =>
  backend.disposeIntermediateTensorInfo
    ? backend.disposeIntermediateTensorInfo(info)
    : backend.disposeData(info.dataId);
