// JSON has no typed arrays, NaN, Infinity or -0, so values travel as text.
const asText = (number) => (Object.is(number, -0) ? '-0' : String(number));
const encode = (_, value) =>
  ArrayBuffer.isView(value) ? { numbers: Array.from(value, asText) } : value;
const decode = (_, value) => (value?.numbers ? Float64Array.from(value.numbers, Number) : value);

/**
 * Stock TF.js's result for a costly case. Building its shaders is most of a spec's time, so the
 * result that another browser or an earlier run got is taken if it `agrees` with ours. If not, `compute`
 * runs here, so a spec fails only against its own browser's result.
 */
export async function stockResult(name, compute, agrees) {
  const url = `/references/${name.replace(/\W+/g, '-')}`;
  const shared = JSON.parse(await (await fetch(url)).text(), decode);
  if (shared && agrees(shared)) return shared;
  if (shared) console.info(`Another browser's result for ${name} differs, so stock runs here too.`);
  const result = await compute();
  await fetch(url, { method: 'PUT', body: JSON.stringify(result, encode) });
  return result;
}
