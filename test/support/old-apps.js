import { filesOf } from './packages.js';

export const OLD_APPS = ['face-api.js', 'Teachable Machine', 'a graph model on TF.js 2.8'];

/** The published scripts that old-apps.page.js loads, by path. */
export async function oldAppFiles() {
  const files = Object.entries({
    '/face-api.js': ['face-api.js@0.22.2', 'face-api.min.js'],
    '/teachablemachine.js': ['@teachablemachine/image@0.8.5', 'teachablemachine-image.min.js'],
    '/tf-1.3.1.js': ['@tensorflow/tfjs@1.3.1', 'tf.min.js'],
    '/tf-2.8.6.js': ['@tensorflow/tfjs@2.8.6', 'tf.min.js'],
  }).map(async ([path, where]) => [path, (await filesOf(...where))[0][1]]);
  return Object.fromEntries(await Promise.all(files));
}
