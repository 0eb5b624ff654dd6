import type { Size } from '../harness/options';
import { formatNumber, HEADINGS, type Metric } from './metrics';
import type { Spread } from './statistics';
import type { Summary } from './summary';

export function machineSection(machine: Record<string, string>, { scale, rounds }: Size) {
  const run = `scale ${scale}, ${rounds === 1 ? 'one round' : `median (range) of ${rounds} rounds`}`;
  const command = `\`${['npm run bench --', ...process.argv.slice(2)].join(' ')}\``;
  const rows = Object.entries({ Command: command, Size: run, ...machine });
  return `### Setup\n\n${table(['What', 'Value'], rows)}`;
}

export function suiteSection({ title, tables, cases, targets }: Summary) {
  const figures = tables.map((columns) => figuresTable(columns, cases));
  const verdicts = table(
    ['Target', 'Needs', 'Measured', 'Verdict'],
    targets.map(({ label, unit, value, must, limit, verdict }) => [
      label,
      `${must} ${formatNumber(limit)}${unit}`,
      Number.isNaN(value) ? '' : formatNumber(value) + unit,
      verdict,
    ]),
  );
  return [`### ${title}\n`, ...figures, ...(targets.length > 0 ? [verdicts] : [])].join('\n');
}

function figuresTable(columns: Metric[], cases: Summary['cases']) {
  const metrics = columns.filter((metric) => cases.some((each) => each[metric]));
  return table(
    ['Case', ...metrics.map((metric) => HEADINGS[metric])],
    cases
      .filter((each) => metrics.some((metric) => each[metric]))
      .map((each) => [each.label, ...metrics.map((metric) => formatSpread(each[metric]))]),
  );
}

function formatSpread(spread: Spread | undefined) {
  if (!spread) return '';
  const { median, least, most } = spread;
  const range = least === most ? '' : ` (${formatNumber(least)}–${formatNumber(most)})`;
  return formatNumber(median) + range;
}

/** Padded as Prettier pads it, so that it can be pasted into the docs as it is. */
function table(headings: string[], rows: string[][]) {
  const widths = headings.map((heading, column) =>
    Math.max(3, heading.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  const line = (cells: string[]) =>
    `| ${widths.map((width, column) => (cells[column] ?? '').padEnd(width)).join(' | ')} |\n`;
  return [headings, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('');
}
