import { z } from 'zod';

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;
const DURATION = /^\s*(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?\s*$/;
const EXPECTED = 'expected a duration such as 600ms, 5s, 15m or 14d, or a number of milliseconds';

export const SECOND = UNITS.s;
export const MINUTE = UNITS.m;
export const HOUR = UNITS.h;
export const DAY = UNITS.d;

export function parseDuration(text: string): number | undefined {
  const [, amount, unit = 'ms'] = DURATION.exec(text) ?? [];
  return amount ? Math.round(Number(amount) * UNITS[unit as keyof typeof UNITS]) : undefined;
}

/** In the largest unit that divides it: 135000 is `135s`. */
export function formatDuration(milliseconds: number): string {
  const [unit, size] = Object.entries(UNITS).find(
    ([, size]) => milliseconds >= size && milliseconds % size === 0,
  ) ?? ['ms', 1];
  return `${milliseconds / size}${unit}`;
}

/** A duration as people write it, read as milliseconds. */
export function duration(min: number, max: number): z.ZodType<number, string | number> {
  const range = `expected a duration from ${formatDuration(min)} to ${formatDuration(max)}; a bare number is milliseconds`;
  return z
    .union([z.string().regex(DURATION, EXPECTED), z.number()], EXPECTED)
    .transform((value) => (typeof value === 'number' ? value : (parseDuration(value) ?? NaN)))
    .pipe(z.int(range).min(min, range).max(max, range));
}
