// Encodes a tensor's layout in its texture as one `ivec4` uniform. The first three components are the strides,
// in texels, of the first three axes at rank 4. The fourth holds flags in its low bits and the texture's width
// above them. The encoding is compact because each uniform costs a GL call, and on some drivers more compile
// time than a texture read does.
import { as4D, stridesOf } from '../util/shapes.js';
import { texelShape } from '../util/texels.js';
import type { Operand } from './kernel.js';

const FLAGS = [
  'packed',
  'oneRow',
  'oneColumn',
  'oddRows',
  'oddColumns',
  'oneLine',
  'aligned',
] as const;
type Flag = (typeof FLAGS)[number];

/** GLSL for whether a tensor has a flag, and for its texture's width. */
export const is = (x: string, flag: Flag): string =>
  `((${x}Layout.w&${1 << FLAGS.indexOf(flag)})!=0)`;
export const widthOf = (x: string): string => `(${x}Layout.w>>${FLAGS.length})`;

function widthAndFlags(x: Operand, aligned: boolean): number {
  const [, , rows, columns] = as4D(x.shape);
  const flags: Record<Flag, boolean> = {
    packed: x.packed,
    oneRow: rows === 1,
    oneColumn: columns === 1,
    oddRows: x.packed && rows % 2 === 1,
    oddColumns: x.packed && columns % 2 === 1,
    oneLine: x.height === 1,
    aligned,
  };
  return FLAGS.reduce((sum, flag, bit) => sum + (+flags[flag] << bit), x.width << FLAGS.length);
}

const extentOf = ({ shape, packed }: Operand): number[] => texelShape(as4D(shape), packed);

export const outputLayout = (output: Operand): number[] => [
  ...stridesOf(extentOf(output)).slice(0, 3),
  widthAndFlags(output, true),
];

/**
 * An input's layout. An axis of size 1 gets a stride of 0, which broadcasts it. An `aligned` input has the
 * output's layout, so a shader can read it at `gl_FragCoord`.
 */
export function inputLayout(input: Operand, output: Operand): number[] {
  const extent = extentOf(input);
  const strides = stridesOf(extent).map((stride, axis) => (extent[axis] > 1 ? stride : 0));
  const aligned =
    input.packed === output.packed &&
    input.width === output.width &&
    !input.offset &&
    `${as4D(input.shape)}` === `${as4D(output.shape)}`;
  return [...strides.slice(0, 3), widthAndFlags(input, aligned)];
}
