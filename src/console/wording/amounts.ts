import { counted } from '../../common/text';

/** A dash stands for a count that cannot be read. */
export function number(value: number | null): string {
  return value === null ? '–' : value.toLocaleString('en');
}

export function bytes(size: number): string {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  const unit = ['KiB', 'MiB', 'GiB', 'TiB'][power - 1];
  return unit ? `${(size / 1024 ** power).toFixed(1)} ${unit}` : counted(size, 'byte');
}
