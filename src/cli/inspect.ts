// The `inspect` command, which describes a manifest as text.

import { isCurrent } from '../../warmup/glsl/revision.js';
import { readManifest } from './read.js';
import { printable } from './terminal.js';

/**
 * Aligns rows as a table. Padding stops at 60 characters, so that one long cell cannot widen every
 * row.
 */
function columns(rows: (string | number)[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => `${cell}`.replaceAll('\n', ' ')));
  const widths = cells[0].map((_, i) =>
    Math.min(60, Math.max(...cells.map((row) => row[i].length))),
  );
  return cells.map((row) =>
    `  ${row.map((cell, i) => cell.padEnd(widths[i])).join('  ')}`.trimEnd(),
  );
}

const shapes = (list: number[][]): string => list.map((shape) => `[${shape}]`).join(' ');

export async function inspect(place: string): Promise<string> {
  const { version, environment, ops, programs } = await readManifest(place);
  const { tfjs, backend, genericShaders, flags, limits } = environment;
  const lines = [
    `Manifest version ${version}, recorded with TF.js ${tfjs} on ${backend}`,
    ...(isCurrent(environment)
      ? []
      : ["It holds another release's shaders, and is not replayed. Record it again."]),
    ...columns(
      Object.entries({ genericShaders, ...flags, ...limits }).map(([name, value]) => [
        name,
        `${value}`,
      ]),
    ),
    `\n${ops.length} ops`,
    ...columns([
      ['kernel', 'count', 'inputs', 'outputs'],
      ...ops.map((op) => [op.kernel, op.count, shapes(op.inputShapes), shapes(op.outputShapes)]),
    ]),
    `\n${programs.length} programs`,
    ...columns([
      ['kernel', 'language', 'characters', 'draw states', 'recipes'],
      ...programs.map(({ kernel, language, source, draws, recipes = [] }) => [
        kernel,
        language,
        source.length,
        draws.length,
        recipes.length,
      ]),
    ]),
  ];
  return printable(lines.join('\n'));
}
