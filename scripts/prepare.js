// Builds, unless the build is newer than all that it is made from. npm runs this when it packs, and as
// `preprepare` when it installs a clone, which an install from git does. Under the name `prepare`, npm would
// warn everyone who installs the tarball of a script that it never runs.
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
