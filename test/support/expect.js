/** Names the first element that differs, of one array or of a list of arrays. */
export function differs(actual, expected, tolerance = 0) {
  const [a, b] = [actual, expected].map((value) =>
    typeof value[0] === 'object' ? value : [value],
  );
  if (a.length !== b.length) return `${a.length} outputs, not ${b.length}`;
  for (const [output, wanted] of b.entries()) {
    if (a[output].length !== wanted.length) return `output ${output} has another size`;
    const at = wanted.findIndex((x, i) => {
      const y = a[output][i];
      return (
        x !== y && !Object.is(x, y) && !(Math.abs(x - y) <= tolerance * Math.max(1, Math.abs(x)))
      );
    });
    if (at >= 0) return `output ${output}[${at}] is ${a[output][at]}, not ${wanted[at]}`;
  }
  return undefined;
}

export function expectSame(actual, expected, tolerance = 0) {
  expect(differs(actual, expected, tolerance)).toBeUndefined();
}

export async function expectCode(promise, code, message = /./) {
  const error = await promise.then(
    () => new Error('It did not reject.'),
    (reason) => reason,
  );
  expect(error.code).withContext(error.stack).toBe(code);
  expect(error).toBeInstanceOf(tfWarmup.WarmupError);
  expect(error.message).toMatch(message);
}

export const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
