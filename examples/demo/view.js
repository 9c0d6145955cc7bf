/** A gap that a person notices. */
const FROZEN_MS = 100;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const duration = (ms) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

export function showFigures(section, { totalMs, firstMs, freezeMs }) {
  const figures = {
    'Until first result': totalMs,
    'First inference': firstMs,
    'Longest freeze': freezeMs,
  };
  const rows = Object.entries(figures).map(([name, ms]) => [
    element('dt', {}, name),
    element('dd', {}, duration(ms)),
  ]);
  section.querySelector('dl').replaceChildren(...rows.flat());
}

export function showTimeline(chart, runs) {
  const longest = Math.max(...Object.values(runs).map(({ totalMs }) => totalMs));
  const share = (part, whole) => `${(100 * part) / whole}%`;
  const rows = Object.entries(runs).map(([name, { totalMs, gaps }]) => {
    const freezes = gaps
      .filter(([, ms]) => ms > FROZEN_MS)
      .map(([start, ms]) =>
        element('div', {
          className: 'frozen',
          style: `left:${share(start, totalMs)};width:${share(ms, totalMs)}`,
        }),
      );
    return [
      element('span', {}, `${name}, ${duration(totalMs)}`),
      element('div', { className: 'bar', style: `width:${share(totalMs, longest)}` }, ...freezes),
    ];
  });
  chart.replaceChildren(...rows.flat());
  chart.ariaLabel = rows.map(([label]) => label.textContent).join('; ');
}

export function showOps(body, ops) {
  const shapes = (list) => list.map((shape) => `[${shape}]`).join(' ');
  const row = ({ kernel, inputShapes, outputShapes, count }) =>
    element(
      'tr',
      {},
      ...[kernel, shapes(inputShapes), shapes(outputShapes), `${count}`].map((text) =>
        element('td', {}, text),
      ),
    );
  body.replaceChildren(...ops.map(row));
}
