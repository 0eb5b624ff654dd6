const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** A dash stands for a count that cannot be read. */
export function number(value: number | null): string {
  return value === null ? '–' : value.toLocaleString('en');
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function bytes(size: number): string {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  const unit = ['KiB', 'MiB', 'GiB', 'TiB'][power - 1];
  return unit ? `${(size / 1024 ** power).toFixed(1)} ${unit}` : counted(size, 'byte');
}

/** Exactly, as the config file and the API take it: 135000 is `135s`. */
export function duration(milliseconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => milliseconds % size === 0) ?? ['ms', 1];
  return milliseconds === 0 ? '0' : `${milliseconds / size}${unit}`;
}

/** Roughly, in the largest unit and the one after: `3h 20m`. */
export function span(milliseconds: number): string {
  const index = UNITS.findIndex(([, size]) => milliseconds >= size);
  const [unit, size] = UNITS[index] ?? ['s', 1000];
  const [smallUnit, smallSize] = UNITS[index + 1] ?? ['', Infinity];
  const rest = Math.floor((milliseconds % size) / smallSize);
  return `${Math.max(0, Math.floor(milliseconds / size))}${unit}${rest > 0 ? ` ${rest}${smallUnit}` : ''}`;
}
