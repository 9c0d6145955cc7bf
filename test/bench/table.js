export const geomean = (values) =>
  Math.exp(values.reduce((sum, v) => sum + Math.log(v), 0) / values.length);

export const formatCell = (value) =>
  typeof value !== 'number'
    ? (value ?? '')
    : Number.isInteger(value) || value >= 10
      ? Math.round(value)
      : value.toFixed(2);

/** Rows of objects as a Markdown table. `columns` maps a field to its heading. */
export function table(rows, columns) {
  const fields = Object.keys(columns);
  const lines = [
    Object.values(columns),
    ...rows.map((row) => fields.map((f) => `${formatCell(row[f])}`)),
  ];
  const widths = fields.map((_, i) => Math.max(3, ...lines.map((line) => line[i].length)));
  lines.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  return lines
    .map((line) => `| ${line.map((text, i) => text.padEnd(widths[i])).join(' | ')} |`)
    .join('\n');
}
