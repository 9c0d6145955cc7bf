import { readNote, writeNote } from './files.js';
import { hash } from '../warmup/util/hash.js';

/** A browser evicts shaders from its cache without saying so, so a replay counts for one day. */
const MARK_LIFE_MS = 86_400_000;

/** By the hash of a job: how many programs are done, and when the last one was. */
type Marks = Record<string, [done: number, at: number]>;

/** How far recent calls got with the job that `job` describes, and a way to note how far this one has. */
export async function progressOf(
  job: string,
): Promise<{ done: number; save(done: number): Promise<void> }> {
  const marks = (await readNote<Marks>('')) ?? {};
  for (const key in marks) {
    if (Math.abs(Date.now() - marks[key][1]) > MARK_LIFE_MS) delete marks[key];
  }
  const key = hash(job);
  return {
    done: marks[key]?.[0] ?? 0,
    save(done) {
      marks[key] = [done, Date.now()];
      return writeNote('', marks);
    },
  };
}
