import { random } from './corpus.js';

const hasMembers = (value) => typeof value === 'object' && Object.keys(Object(value)).length > 0;

/** Gives a copy of `json` in which one value, usually a deep one, is replaced by one of `junk`. The seed decides which. */
export function withJunk(json, junk, seed) {
  const next = random(seed);
  const pick = (list) => list[Math.floor(next() * list.length)];
  const copy = structuredClone(json);
  let [holder, key] = [copy, pick(Object.keys(copy))];
  while (hasMembers(holder[key]) && next() < 0.85) {
    [holder, key] = [holder[key], pick(Object.keys(holder[key]))];
  }
  holder[key] = pick(junk);
  return copy;
}
