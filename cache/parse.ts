// Validates a manifest from a file or from the store. Each reader takes a value and its path in the
// manifest, and returns a checked copy or throws an error that names the path.

import { LIMITS } from './limits.js';
import type {
  DrawState,
  Manifest,
  Op,
  ProgramEntry,
  Recipe,
  TextureFormat,
} from '../warmup/manifest.js';

type Json = Record<string, unknown>;

function refuse(path: string, problem: string): never {
  throw new Error(`${path} ${problem}`);
}

const object = (value: unknown, path: string): Json =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? (value as Json)
    : refuse(path, 'is not an object');

function list<T>(
  value: unknown,
  path: string,
  most: number,
  read: (item: unknown, path: string) => T,
): T[] {
  if (!Array.isArray(value)) refuse(path, 'is not an array');
  if (value.length > most) refuse(path, `has ${value.length} entries, past the limit of ${most}`);
  return Array.from(value, (item, index) => read(item, `${path}[${index}]`));
}

function text<T extends string>(
  value: unknown,
  path: string,
  form = /^/,
  most = LIMITS.nameLength,
): T {
  if (typeof value !== 'string' || !form.test(value)) refuse(path, 'is missing or not valid');
  if (value.length > most) refuse(path, `is past the limit of ${most} characters`);
  return value as T;
}

function integer(value: unknown, path: string, least = 0, most = 2 ** 53): number {
  const fits = Number.isInteger(value) && (value as number) >= least && (value as number) <= most;
  return fits ? (value as number) : refuse(path, `is not an integer from ${least} to ${most}`);
}

export function scalars<T>(value: unknown, path: string): Record<string, T> {
  const entries = list(Object.entries(object(value, path)), path, LIMITS.settings, (entry, at) => {
    const [name, item] = entry as [string, T];
    if (typeof item !== 'boolean' && !Number.isFinite(item)) text(item, at);
    return [text(name, at), item];
  });
  return Object.fromEntries(entries) as Record<string, T>;
}

const format = (value: unknown, path: string): TextureFormat =>
  text(value, path, /^(R(GBA)?(16|32)F|RGBA8)$/);

export function drawState(value: unknown, path: string): DrawState {
  const { output, inputs } = object(value, path);
  return {
    output: format(output, `${path}.output`),
    inputs: list(inputs, `${path}.inputs`, LIMITS.texturesPerDraw, (item, at) => {
      const input = object(item, at);
      return {
        name: text(input.name, `${at}.name`, /^\w+$/),
        format: format(input.format, `${at}.format`),
        width: integer(input.width, `${at}.width`, 1, LIMITS.textureSide),
        height: integer(input.height, `${at}.height`, 1, LIMITS.textureSide),
      };
    }),
  };
}

export function recipe(value: unknown, path: string): Recipe {
  const { integers, formats, sides, work, isFleeting } = object(value, path);
  const textures = LIMITS.texturesPerDraw;
  const int32 = (item: unknown, at: string): number => integer(item, at, -(2 ** 31), 2 ** 31 - 1);
  const pair = (item: unknown, at: string): number[] =>
    [0, 1].map((axis) =>
      integer((item as unknown[])?.[axis], `${at}[${axis}]`, 1, LIMITS.recipeSide),
    );
  return {
    integers: list(integers, `${path}.integers`, LIMITS.integersPerRecipe, int32),
    formats: list(formats, `${path}.formats`, textures, format),
    sides: list(sides, `${path}.sides`, textures, pair),
    work: integer(work, `${path}.work`),
    ...(!!isFleeting && { isFleeting: true }),
  };
}

export function program(value: unknown, path: string): ProgramEntry {
  const { language, kernel, source, draws, recipes } = object(value, path);
  return {
    language: text(language, `${path}.language`, /^(glsl|wgsl)$/),
    kernel: text(kernel, `${path}.kernel`),
    source: text(source, `${path}.source`, /./, LIMITS.sourceLength),
    draws: list(draws, `${path}.draws`, LIMITS.drawsPerProgram, drawState),
    ...(recipes !== undefined && {
      recipes: list(recipes, `${path}.recipes`, LIMITS.recipesPerProgram, recipe),
    }),
  };
}

export function op(value: unknown, path: string): Op {
  const { kernel, inputShapes, outputShapes, count } = object(value, path);
  const shapes = (all: unknown, at: string): number[][] =>
    list(all, at, LIMITS.shapesPerOp, (shape, where) => list(shape, where, LIMITS.rank, integer));
  return {
    kernel: text(kernel, `${path}.kernel`),
    inputShapes: shapes(inputShapes, `${path}.inputShapes`),
    outputShapes: shapes(outputShapes, `${path}.outputShapes`),
    count: integer(count, `${path}.count`),
  };
}

export function checkSize(bytes: number): void {
  if (bytes > LIMITS.bytes) refuse('it', `is past the limit of ${LIMITS.bytes} bytes`);
}

/** Gives a checked copy with only the known fields, or throws an error that names the fault. */
export function parseManifest(value: unknown): Manifest {
  const json = object(value, 'it');
  if (json.format !== 'tfjs-warmup') refuse('format', 'is not "tfjs-warmup"');
  if (json.version !== 1) {
    // Only a number is quoted in the message, since any other value may be very long.
    const found = typeof json.version === 'number' ? json.version : 'not a number';
    refuse('version', `is ${found}, and this release reads version 1`);
  }
  const environment = object(json.environment, 'environment');
  const programs = list(json.programs, 'programs', LIMITS.programs, program);
  checkSize(programs.reduce((sum, { source }) => sum + source.length, 0));
  return {
    format: 'tfjs-warmup',
    version: 1,
    environment: {
      tfjs: text(environment.tfjs, 'environment.tfjs'),
      backend: text(environment.backend, 'environment.backend'),
      flags: scalars(environment.flags, 'environment.flags'),
      limits: scalars(environment.limits, 'environment.limits'),
      genericShaders: !!environment.genericShaders,
      ...(environment.shaderRevision !== undefined && {
        shaderRevision: text(environment.shaderRevision, 'environment.shaderRevision'),
      }),
    },
    ops: list(json.ops, 'ops', LIMITS.ops, op),
    programs,
  };
}
