import { access, constants, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { nameOf } from './read.js';
import { UsageError } from './terminal.js';

/** Throws unless the manifest can be written to `out` with no harm to any of `inputs`. */
export async function checkOutput(out: string, inputs: URL[]): Promise<void> {
  await access(dirname(out), constants.W_OK).catch((cause) => {
    throw new Error(`Cannot write into the folder ${dirname(out)}.`, { cause });
  });
  const existing = await stat(out, { bigint: true }).catch(() => undefined);
  if (!existing) return;
  if (existing.isDirectory()) throw new UsageError(`-o names a folder, ${out}, and not a file.`);
  for (const input of inputs.filter(({ protocol }) => protocol === 'file:')) {
    // Device and inode identify a file, whichever link or spelling of its path is used.
    const { dev, ino } = await stat(input, { bigint: true });
    if (dev === existing.dev && ino === existing.ino) {
      throw new UsageError(`-o would overwrite ${nameOf(input)}, which is an input.`);
    }
  }
}
