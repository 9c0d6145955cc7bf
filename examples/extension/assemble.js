// Copies the extension, its libraries and its model into the folder given, to be loaded unpacked.
import { cpSync, mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';

const [folder = '.cache/extension'] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
for (const file of [
  'manifest.json',
  'service-worker.js',
  'background.js',
  'content.js',
  '../../dist/tfjs-warmup.min.js',
  // The ES5 build of TF.js needs eval.
  '../../node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js',
  '../../node_modules/@vladmandic/human/models/emotion.json',
  '../../node_modules/@vladmandic/human/models/emotion.bin',
]) {
  cpSync(new URL(file, import.meta.url), join(folder, basename(file)));
}
