import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { KERNELS } from '../../warmup/glsl/kernels.ts';
import { KNOWN_CLASSES } from '../../warmup/glsl/known-classes.ts';
import { classFingerprint, recognise } from '../../warmup/glsl/recognise.ts';
import { opNameOf } from '../../warmup/glsl/snippets.ts';
import {
  backendFolder,
  classNamesOf,
  INSTALLED,
  packedSnippets,
  programClasses,
} from '../support/tfjs-programs.js';

const SHAPES = [
  [1, 5, 6],
  [1, 6, 7],
  [1, 5, 7],
];

/** The name of the kernel that takes a matrix product which `Program` wrote, if any does. */
function kernelFor(Program, change = (code) => code) {
  const { userCode, variableNames, outputShape } = new Program(...SHAPES, false, false);
  const inputShapes = SHAPES.slice(0, 2);
  const info = { userCode: change(userCode), variableNames, inputShapes, outputShape, custom: [] };
  return recognise(Program, info, (work) => work())?.kernel.name;
}

/** Our name for each op whose snippet our shared programs stand in for, by TF.js's file for it. */
const OPS = {
  add: 'Add',
  subtract: 'Sub',
  multiply: 'Multiply',
  divide: 'RealDiv',
  squaredDifference: 'SquaredDifference',
  maximum: 'Maximum',
  minimum: 'Minimum',
  relu: 'Relu',
  relu6: 'Relu6',
  leaky: 'Prelu',
  abs: 'Abs',
  sqrt: 'Sqrt',
  exp: 'Exp',
  sigmoid: 'Sigmoid',
  negate: 'Neg',
};

for (const version of INSTALLED) {
  const folder = backendFolder(version);
  const classes = await programClasses(folder);

  describe(`on ${version}`, () => {
    for (const kernel of KERNELS) {
      test(`${kernel.name} is known`, () => {
        const names = classNamesOf(kernel, KERNELS, classes);
        // An older version may lack a class.
        assert.ok(names.length || version !== INSTALLED.at(-1));
        for (const name of names) {
          assert.match(new classes[name](...kernel.example).userCode, kernel.telltale, name);
          assert.ok(KNOWN_CLASSES.has(classFingerprint(kernel, classes[name])), name);
        }
      });
    }

    test('a product is recognised, but not from a changed class or with changed code', () => {
      const { MatMulPacked } = classes;
      const halved = (code) => code.replace('setOutput(result)', 'setOutput(0.5 * result)');
      class Changed extends MatMulPacked {
        userCode = halved(this.userCode);
      }
      assert.equal(kernelFor(MatMulPacked), 'MatMulPacked');
      assert.equal(kernelFor(Changed), undefined);
      assert.equal(kernelFor(MatMulPacked, halved), undefined);
    });

    test("an app's program that holds the same code is not", () => {
      const copied = { ...new classes.MatMulPacked(...SHAPES, false, false) };
      class LookAlike {
        constructor() {
          Object.assign(this, copied);
        }
      }
      assert.equal(kernelFor(LookAlike), undefined);
    });

    test('each op of our shared programs is known by its snippet', () => {
      const unknown = Object.entries(OPS).filter(
        ([name, file]) => !packedSnippets(folder, file).some((code) => opNameOf(code) === name),
      );
      assert.deepEqual(unknown, []);
    });
  });
}
