// Formats the command's errors and progress for a terminal.

/** An error in the command line itself, for which the exit code is 2. */
export class UsageError extends Error {}

/**
 * Replaces control characters, so that text from a file cannot send escape codes to the terminal.
 */
export const printable = (text: string): string => text.replace(/(?!\n)\p{Cc}/gu, '?');

/**
 * How many characters of a message are kept. About a dozen lines hold a path, a cause and advice.
 */
const MESSAGE_LENGTH = 900;

/**
 * Cuts the middle out of a long message, which may quote a file. The start names the file and the
 * end gives the cause, so both are kept.
 */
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
