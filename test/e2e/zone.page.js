// The half of zone.test.js that runs in the page. It uses `then`, since zone.js cannot follow a native `await`.
import { sample } from '../support/corpus.js';
import { CONV_INPUT, convNet } from '../support/models.js';
import { loadScript, sleep } from '../support/spy.js';

/** Gets a first result in a zone of the app's, and counts that zone's tasks until then and afterwards. */
export async function countTasks(library, method) {
  for (const script of ['/node_modules/zone.js/bundles/zone.umd.js', library]) {
    await loadScript(script);
  }
  await tf.ready();
  const { Zone } = globalThis;
  const figures = { tasks: 0, zones: [] };
  const zone = Zone.root.fork({
    name: 'app',
    onInvokeTask: (delegate, _, ...call) => (figures.tasks++, delegate.invokeTask(...call)),
    onHasTask: (_delegate, _current, _target, { macroTask }) => (figures.isUnstable = macroTask),
  });
  const noteZone = () =>
    figures.zones.includes(Zone.current.name) || figures.zones.push(Zone.current.name);
  const model = convNet();
  const infer = () => (noteZone(), model.predict(sample(CONV_INPUT)).data());
  const starts = {
    plain: infer,
    install: () => (tfWarmup.install(), infer()),
    model: () => tfWarmup.warmup(Promise.resolve(model), { onProgress: noteZone }).then(infer),
    function: () => tfWarmup.warmup(infer).then(infer),
  };
  await new Promise((resolve) =>
    zone.run(() => void starts[method]().then(noteZone).then(resolve)),
  );
  await sleep(0);
  const { tasks, isUnstable = false } = figures;
  // Long enough for the site's record to be written, and for the app to count as idle.
  await sleep(1000);
  return { tasks, later: figures.tasks - tasks, isUnstable, zones: figures.zones };
}
