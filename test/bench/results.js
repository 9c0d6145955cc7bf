import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { root } from '../../scripts/setup.js';

const FILE = `${root}docs/results.md`;
const INTRO = `# Benchmark results

\`npm run bench -- --write\` writes this file, a section for each suite.
[Performance](performance.md) explains the method. Each figure is the median of its runs, and times are in ms.`;

/** Replaces one suite's section of the results file, and keeps the sections in `order`. */
export async function saveSection(name, section, order) {
  const before = existsSync(FILE) ? await readFile(FILE, 'utf8') : '';
  const sections = new Map(
    before
      .split(/^(?=## )/m)
      .filter((text) => text.startsWith('## '))
      .map((text) => [text.match(/^## (.*)/)[1], text]),
  );
  sections.set(name, section);
  const names = new Set([...order, ...sections.keys()]);
  const text = [INTRO, ...[...names].flatMap((each) => sections.get(each) ?? [])].join('\n\n');
  await writeFile(FILE, await format(text, { ...(await resolveConfig(FILE)), filepath: FILE }));
}
