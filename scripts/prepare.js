// Builds, unless the build is newer than all that it is made from. An install from git prepares twice.
import { execSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { changedAt, root } from './setup.js';

const LAST_OUTPUT = 'dist/tfjs-warmup-sw.min.mjs';
const FOLDERS = ['src', 'warmup', 'cache', 'scripts'];
const FILES = ['package.json', 'rollup.config.ts', 'tsconfig.json'];

const contentsOf = (folder) =>
  readdirSync(root + folder, { recursive: true }).map((name) => `${folder}/${name}`);

const sources = [...FILES, ...FOLDERS, ...FOLDERS.flatMap(contentsOf)];
if (sources.some((path) => changedAt(path) >= changedAt(LAST_OUTPUT))) {
  execSync('npm run --silent build', { stdio: 'inherit' });
}
