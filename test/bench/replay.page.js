import { CORPUS, infer, load, sample } from '../support/corpus.js';
import { sleep } from '../support/spy.js';
import { register } from '../support/visit.page.js';
import { settle, time } from './stopwatch.js';

const { warmup, prewarm, exportManifest } = tfWarmup;

/** One visit. Gives the times to the first result from its start and from the model's arrival. */
export async function visit(name, { plain, prewarmed, overlap, ...options }) {
  const spec = CORPUS[name];
  Object.assign(options, { shapes: [spec.shape] });
  await settle();
  const start = performance.now();
  await tf.ready();
  const input = sample(spec);
  if (prewarmed) await prewarm({ key: options.key });
  let loadedAt;
  const loading = load(spec).finally(() => (loadedAt = performance.now()));
  if (!plain) await warmup(overlap ? loading : await loading, options);
  await infer(await loading, input);
  const end = performance.now();
  return { totalMs: end - start, afterLoadMs: end - loadedAt };
}

export { exportManifest };

export async function install() {
  await register('/sw.js');
  await sleep(500);
}

/** Replays `copies` distinct copies of each program of a manifest. */
export async function replayCopies(manifest, copies) {
  // A driver's cache sees through a comment, so each copy gets a test that never passes.
  const variant = (entry, copy) => ({
    ...entry,
    source: entry.source.replace(
      /void main\(\) ?\{/,
      `$&if(gl_FragCoord.y==-${copies}.${copy}1)discard;`,
    ),
  });
  const programs = manifest.programs.flatMap((entry) =>
    Array.from({ length: copies }, (_, copy) => variant(entry, copy)),
  );
  await tf.ready();
  return (await time(() => prewarm({ manifest: { ...manifest, programs } }))).ms;
}
