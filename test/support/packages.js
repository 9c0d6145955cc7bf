import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Fetches a published package, and gives `[name, content]` for the files of its `dist` that match. */
export async function filesOf(spec, ...patterns) {
  const cwd = mkdtempSync(join(tmpdir(), 'tfjs-warmup-'));
  const run = (command, ...args) => promisify(execFile)(command, args, { cwd });
  try {
    const { stdout } = await run('npm', 'pack', '--silent', '--prefer-offline', spec);
    await run(
      'tar',
      'xzf',
      stdout.trim(),
      '--wildcards',
      ...patterns.map((each) => `package/dist/${each}`),
    );
    const dist = join(cwd, 'package/dist');
    return readdirSync(dist).map((name) => [name, readFileSync(join(dist, name))]);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
