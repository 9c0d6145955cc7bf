// After a change in warmup/glsl: renews the revision, builds, and records the example's manifest.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { root } from './setup.js';
import { revisionOfSources } from './shader-revision.js';

const MODEL = 'node_modules/@vladmandic/human/models/facemesh.json';
const MANIFEST = 'examples/service-worker/facemesh.warmup.json';

const file = `${root}warmup/glsl/revision.ts`;
const code = readFileSync(file, 'utf8');
writeFileSync(file, code.replace(/(?<=REVISION = ')\w*/, revisionOfSources()));

const run = (command) => execSync(command, { cwd: root, stdio: 'inherit' });
run('npm run --silent build');
run(`node dist/esm/src/cli.js record ${MODEL} -o ${MANIFEST}`);
