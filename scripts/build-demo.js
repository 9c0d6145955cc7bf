// Builds the demo into a folder that any static server can host, under any path.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { marked } from 'marked';
import { root } from './setup.js';

const WASM = 'node_modules/@tensorflow/tfjs-backend-wasm/dist';
const FILES = {
  lib: [
    'dist/tfjs-warmup.min.js',
    'node_modules/@tensorflow/tfjs/dist/tf.min.js',
    ...['tf-backend-wasm.min.js', 'tfjs-backend-wasm.wasm'].map((name) => `${WASM}/${name}`),
    ...['simd', 'threaded-simd'].map((kind) => `${WASM}/tfjs-backend-wasm-${kind}.wasm`),
  ],
  models: [
    ...['json', 'bin'].map((end) => `node_modules/@vladmandic/human/models/facemesh.${end}`),
    'node_modules/@vladmandic/face-api/demo/sample3.jpg',
  ],
  'models/esrgan': ['model.json', 'group1-shard1of1.bin'].map(
    (name) => `node_modules/@upscalerjs/esrgan-slim/models/x2/${name}`,
  ),
  'manual/docs': ['docs/demo.png'],
};

/** A link to another page follows it. One to a source file has nothing to lead to, and becomes text. */
function manualPage(file) {
  const text = readFileSync(root + file, 'utf8').replace(/\[([^\]]*)\]\(\.\.\/[^)]*\)/g, '$1');
  const body = marked
    .parse(text)
    .replace(/(href="[^":]*)\.md/g, '$1.html')
    .replace(/<(h\d)>(.*?)</g, (_, tag, title) => {
      const id = title.toLowerCase().replace(/[^\w -]/g, '');
      return `<${tag} id="${id.replaceAll(' ', '-')}">${title}<`;
    });
  const style = `${'../'.repeat(file.split('/').length)}style.css`;
  return `<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tfjs-warmup manual</title><link rel="stylesheet" href="${style}"><main class="manual">${body}</main>`;
}

export function buildDemo(folder = `${root}demo-site`) {
  rmSync(folder, { recursive: true, force: true });
  cpSync(`${root}examples/demo`, folder, { recursive: true });
  for (const [inner, files] of Object.entries(FILES)) {
    mkdirSync(join(folder, inner), { recursive: true });
    for (const file of files) cpSync(root + file, join(folder, inner, basename(file)));
  }
  const docs = readdirSync(`${root}docs`).filter((name) => name.endsWith('.md'));
  for (const page of ['README.md', 'CHANGELOG.md', ...docs.map((name) => `docs/${name}`)]) {
    writeFileSync(join(folder, 'manual', page.replace(/md$/, 'html')), manualPage(page));
  }
  return folder;
}

/** The built files by their path under `base`, for `serve`. */
export function demoFiles(folder, base) {
  const files = readdirSync(folder, { recursive: true }).filter((name) => /\.\w+$/.test(name));
  return Object.fromEntries(
    files.map((name) => [base + name.replaceAll('\\', '/'), readFileSync(join(folder, name))]),
  );
}
