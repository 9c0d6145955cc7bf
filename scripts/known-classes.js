// Writes warmup/glsl/known-classes.ts from the installed versions of TF.js, and from the folders of
// any other versions of its WebGL backend, or of tfjs-core 1, that are given. With --keep, fingerprints are only added.
// Run it only once the differential specs pass on what is new: it vouches for that code.
import { writeFileSync } from 'node:fs';
import { KERNELS } from '../warmup/glsl/kernels.ts';
import { KNOWN_CLASSES } from '../warmup/glsl/known-classes.ts';
import { classFingerprint } from '../warmup/glsl/recognise.ts';
import { withNewArguments } from '../warmup/tfjs/webgl/before-3-8.ts';
import {
  backendFolder,
  classNamesOf,
  INSTALLED,
  programClasses,
} from '../test/support/tfjs-programs.js';

/** Old classes that our kernels of the same name do not stand for. */
const UNSUITED = [
  ['DepthwiseConvPacked2D', /xNumRows/],
  ['Gather', /indicesLength/],
  ['FlipLeftRight', /- x;/],
];

const args = process.argv.slice(2);
const folders = [...INSTALLED.map(backendFolder), ...args.filter((arg) => arg !== '--keep')];
const known = new Set(args.includes('--keep') ? KNOWN_CLASSES : []);
for (const folder of folders) {
  const classes = await programClasses(folder);
  for (const kernel of KERNELS) {
    for (const name of classNamesOf(kernel, KERNELS, classes)) {
      if (UNSUITED.some(([which, code]) => which === name && code.test(classes[name]))) continue;
      const Program = withNewArguments(classes[name], `${classes[name]}`);
      const fingerprint = classFingerprint(kernel, Program);
      if (!known.has(fingerprint)) console.log(`${name} in ${folder}: ${fingerprint}`);
      known.add(fingerprint);
    }
  }
}
writeFileSync(
  new URL('../warmup/glsl/known-classes.ts', import.meta.url),
  `// Written by scripts/known-classes.js.

/** The fingerprints of TF.js's classes, in each version of them that our shaders are checked against. */
export const KNOWN_CLASSES = new Set(
  \`
${[...known]
  .sort()
  .join(' ')
  .replace(/((?:\S+ ){9}\S+) /g, '$1\n')}\`.split(/\\s/),
);
`,
);
