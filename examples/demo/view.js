import { duration, FIGURES, showDifference } from './figures.js';

/** A gap that a person notices. */
const FROZEN_MS = 100;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The column of one run. */
export class Card {
  #section = document.querySelector('template').content.firstElementChild.cloneNode(true);
  #canvas = this.#section.querySelector('canvas');
  #photo;

  constructor(parent, { name, code }) {
    this.#section.querySelector('h2').textContent = name;
    this.#section.querySelector('code').textContent = code;
    parent.append(this.#section);
    this.showFigures();
  }

  get side() {
    return this.#canvas.width;
  }

  reset(photo) {
    this.#photo = photo;
    this.#drawPhoto('The photo, with no result yet');
    this.showFigures();
  }

  showAnswer({ title, draw }, outputs) {
    draw(this.#drawPhoto(`The photo, with the result of ${title}`), outputs);
  }

  showFigures(result) {
    const rows = Object.entries(FIGURES).flatMap(([label, of]) => [
      element('dt', {}, label),
      element('dd', {}, result ? duration(of(result)) : '–'),
    ]);
    this.#section.querySelector('dl').replaceChildren(...rows);
  }

  /** Moves the ball from script, so that it stops when the main thread does. Gives a way to end that. */
  animate() {
    const { style } = this.#section.querySelector('.ball');
    let request = requestAnimationFrame(function step(time) {
      style.marginLeft = `${50 - 50 * Math.cos(time / 300)}%`;
      request = requestAnimationFrame(step);
    });
    return () => cancelAnimationFrame(request);
  }

  #drawPhoto(label) {
    // This keeps the canvas off the GPU, where its own shaders would disturb the runs.
    const context = this.#canvas.getContext('2d', { willReadFrequently: true });
    context.drawImage(this.#photo, 0, 0);
    this.#canvas.ariaLabel = label;
    return context;
  }
}

export function showTimeline(chart, results) {
  const longest = Math.max(...results.map(({ gpu }) => gpu.atMs));
  const share = (ms) => `${(100 * ms) / longest}%`;
  const stretch = (className, start, ms) =>
    element('div', { className, style: `left:${share(start)};width:${share(ms)}` });
  const rows = results.map(({ name, first, gpu, gaps }) => [
    element('span', {}, name),
    element(
      'div',
      { className: 'bar' },
      stretch('waiting', 0, first.atMs),
      stretch('answering', first.atMs, gpu.atMs - first.atMs),
      ...gaps.filter(([, ms]) => ms > FROZEN_MS).map((gap) => stretch('frozen', ...gap)),
    ),
  ]);
  chart.replaceChildren(...rows.flat());
  chart.ariaLabel = results.map(({ name, gpu }) => `${name}: ${duration(gpu.atMs)}`).join('; ');
}

const row = (cells) => element('tr', {}, ...cells.map((text) => element('td', {}, text)));

export function showFamilies(body, families) {
  const cells = ({ name, difference, ratio }) => [
    name,
    showDifference(difference),
    ratio.toFixed(2),
  ];
  body.replaceChildren(...families.map(cells).map(row));
}

export function showOps(body, ops) {
  const shapes = (list) => list.map((shape) => `[${shape}]`).join(' ');
  const cells = (op) => [op.kernel, shapes(op.inputShapes), shapes(op.outputShapes), `${op.count}`];
  body.replaceChildren(...ops.map(cells).map(row));
}
