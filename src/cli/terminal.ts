/** A wrong command line. */
export class UsageError extends Error {}

/** Text from a file must not steer the terminal. */
export const printable = (text: string): string => text.replace(/(?!\n)\p{Cc}/gu, '?');

const MESSAGE_LENGTH = 900;

/** A message may quote a file at any length. Its start names the file, and its end the cause. */
export const brief = (text: string): string =>
  text.length > MESSAGE_LENGTH
    ? `${text.slice(0, MESSAGE_LENGTH / 2)} … ${text.slice(-MESSAGE_LENGTH / 2)}`
    : text;

/** Gives a function that shows a fraction: in place on a terminal, and by tenths in a log. */
export function progressLine(label: string): (fraction: number) => void {
  const { stderr } = process;
  const step = stderr.isTTY ? 1 : 10;
  let shown = -1;
  return (fraction) => {
    const percent = step * Math.floor((100 * fraction) / step);
    if (percent === shown) return;
    shown = percent;
    stderr.write(`${label} ${percent}%${stderr.isTTY && percent < 100 ? '\r' : '\n'}`);
  };
}
