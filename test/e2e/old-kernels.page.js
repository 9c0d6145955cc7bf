// Our shaders against those of an old TF.js, in one page: install, run, restore, and run again.
import { caseDiffers, casesOf, countDraws, runCase } from '../support/differential.js';

/** Runs each case whose index is `share` modulo `shares`. */
export async function compare(families, share, shares, rounds) {
  tf.env().set('WEBGL_CPU_FORWARD', false);
  const cases = (await Promise.all(families.map(casesOf))).flat();
  const list = cases
    .filter((_, index) => index % shares === share % shares)
    .flatMap((subject) => Array.from({ length: rounds }, (_, round) => [subject, round]));
  const runAll = async (counts) => {
    const results = [];
    for (const [subject, round] of list) results.push(await runCase(subject, round, counts));
    return results;
  };
  tfWarmup.install({ tf, onWarning() {} });
  const ours = await runAll(countDraws());
  const { warnings } = tfWarmup.stats({ tf });
  await tfWarmup.restore({ tf });
  const stock = await runAll();
  const differences = list.flatMap(([{ name, tolerance }, round], i) => {
    // An op that this version lacks, or whose shader does not compile, has no answer to compare with.
    const difference = !stock[i].error && caseDiffers(ours[i], stock[i], tolerance);
    return difference ? `${name}, round ${round}: ${difference}` : [];
  });
  return { differences, warnings, drawn: ours.filter(({ isOurs }) => isOurs).length };
}
