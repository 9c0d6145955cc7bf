it('needs no program once warm', async () => {
  const url = '/base/node_modules/@vladmandic/human/models/facemesh.json';
  const { cold, warm, steadyMs } = await tfWarmup.measure(() => tf.loadGraphModel(url));
  console.info(JSON.stringify({ cold, warm, steadyMs }));
  expect(cold.programs).toBeGreaterThan(0);
  expect(warm.programs).toBe(0);
}, 120_000);
