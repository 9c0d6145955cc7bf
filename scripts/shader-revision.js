import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { root } from './setup.js';

/**
 * A new revision makes every shipped manifest stale. So a change to that code which alters no text keeps the
 * revision, by listing the code's new hash here.
 */
const SAME_TEXTS = { '6cbd0499': '92627c7e' };

/** A hash of all the code that our shaders' texts come from, less its comments and its layout. */
export function revisionOfSources() {
  const files = readdirSync(`${root}warmup/glsl`, { recursive: true })
    .filter((file) => file.endsWith('.ts') && !/^(revision|known-classes)\.ts$/.test(file))
    .map((file) => `warmup/glsl/${file.replaceAll('\\', '/')}`);
  const hash = createHash('sha256');
  for (const file of [...files.sort(), 'scripts/minify-glsl.js']) {
    hash.update(readFileSync(root + file, 'utf8').replace(/\/\*\*[^]*?\*\/|^\s*\/\/.*|\s/gm, ''));
  }
  const revision = hash.digest('hex').slice(0, 8);
  return SAME_TEXTS[revision] ?? revision;
}
