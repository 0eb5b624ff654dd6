import { z } from 'zod';
import { DURATION, formatDuration, parseDuration } from '../../common/duration';

const EXPECTED = 'expected a duration such as 600ms, 5s, 15m or 14d, or a number of milliseconds';

/** A duration as people write it, read as milliseconds. */
export function duration(min: number, max: number): z.ZodType<number, string | number> {
  const range = `expected a duration from ${formatDuration(min)} to ${formatDuration(max)}; a bare number is milliseconds`;
  return z
    .union([z.string().regex(DURATION, EXPECTED), z.number()], EXPECTED)
    .transform((value) => (typeof value === 'number' ? value : (parseDuration(value) ?? NaN)))
    .pipe(z.int(range).min(min, range).max(max, range));
}
