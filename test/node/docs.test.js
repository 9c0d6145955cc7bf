import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import ts from 'typescript';
import { PREWARM_RULES, WARMUP_RULES } from '../../dist/esm/src/options.js';
import { root } from '../../scripts/setup.js';

const read = (file) => readFileSync(root + file, 'utf8');
const pages = ['README.md', ...readdirSync(`${root}docs`).map((name) => `docs/${name}`)].filter(
  (name) => name.endsWith('.md'),
);

/** What the snippets take for granted. */
const GIVEN = `import type * as tfjs from '@tensorflow/tfjs';
declare global {
  const tf: typeof tfjs;
  const model: tfjs.GraphModel, url: string, input: tfjs.Tensor, bar: HTMLProgressElement;
  const photo: HTMLImageElement;
  const detector: { estimatePoses(image: HTMLImageElement): Promise<{ score: number }[]> };
}`;

test('the code in the docs compiles, strictly, against the package', () => {
  const folder = join(root, '.cache/snippets');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const write = (name, code) => (writeFileSync(join(folder, name), code), join(folder, name));
  const snippets = pages.flatMap((page) =>
    [...read(page).matchAll(/```ts\n([^]*?)```/g)].map(([, code], index) => ({
      file: write(`${page.replace(/\W/g, '-')}-${index}.ts`, `${code}\nexport {};`),
      lib: code.includes('ServiceWorkerGlobalScope') ? 'webworker' : 'dom',
    })),
  );
  assert.ok(snippets.length > 10);
  for (const [lib, given] of [
    ['dom', [write('given.ts', GIVEN)]],
    ['webworker', []],
  ]) {
    const files = snippets.filter((snippet) => snippet.lib === lib).map(({ file }) => file);
    const options = {
      strict: true,
      skipLibCheck: true,
      module: ts.ModuleKind.NodeNext,
      target: ts.ScriptTarget.ES2022,
      types: [],
      lib: ['lib.es2022.d.ts', `lib.${lib}.d.ts`],
    };
    const errors = ts.getPreEmitDiagnostics(ts.createProgram([...given, ...files], options));
    assert.deepEqual(
      errors.map(
        (error) =>
          `${error.file?.fileName}: ${ts.flattenDiagnosticMessageText(error.messageText, '\n')}`,
      ),
      [],
    );
  }
});

test('the API page names every option, error code and warning code', () => {
  const codes = [...read('warmup/error.ts').matchAll(/'([A-Z_1]+)'/g)].map(([, code]) => code);
  const names = [...codes, ...Object.keys({ ...WARMUP_RULES, ...PREWARM_RULES })];
  assert.deepEqual(
    names.filter((name) => !read('docs/api.md').includes(`\`${name}\``)),
    [],
  );
});

test('every link in the docs leads to a file', () => {
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http|#)([^)#]+)/g)]
      .map(([, link]) => join(dirname(page), link))
      .filter((path) => !existsSync(root + path)),
  );
  assert.deepEqual(broken, []);
});
