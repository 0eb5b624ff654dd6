import { quote } from '../../../message/content/content-error';
import { countUnits, parseDecimal } from './decimal';
import { ALLOW_ROUNDING, type Reading } from './reading';

export const MICROS_PER_SECOND = 1_000_000n;
export const MICROS_PER_DAY = 86_400n * MICROS_PER_SECOND;
const MICROS_PER_UNIT: Record<string, bigint | undefined> = {
  'epoch-s': MICROS_PER_SECOND,
  'epoch-ms': 1000n,
  'epoch-us': 1n,
};

/** The microseconds that a bare number stands for. Undefined if the text is not a number. */
export function microsOfNumber(text: string, { as, round, refuse }: Reading): bigint | undefined {
  const decimal = parseDecimal(text);
  if (!decimal) return undefined;
  const perUnit = MICROS_PER_UNIT[as ?? ''];
  if (!perUnit) {
    return refuse(
      `${quote(text)} is a number with no unit`,
      '"as: epoch-s", "as: epoch-ms" or "as: epoch-us" would give it one',
    );
  }
  const units = countUnits(decimal, perUnit) ?? refuse(`${quote(text)} is out of range`);
  return units.isExact || round
    ? units.count
    : refuse(`${quote(text)} would be rounded to microseconds`, ALLOW_ROUNDING);
}

/** As 25:00:00.000000, with as many hours as it takes. */
export function clockOf(micros: bigint): string {
  const seconds = micros / MICROS_PER_SECOND;
  const parts = [seconds / 3600n, (seconds / 60n) % 60n, seconds % 60n];
  const clock = parts.map((part) => String(part).padStart(2, '0')).join(':');
  return `${clock}.${String(micros % MICROS_PER_SECOND).padStart(6, '0')}`;
}

/** In ISO 8601 and UTC. Undefined outside the years 1 to 9999, where the unit is surely wrong. */
export function instantOf(micros: bigint): string | undefined {
  const intoDay = ((micros % MICROS_PER_DAY) + MICROS_PER_DAY) % MICROS_PER_DAY;
  const day = new Date(Number((micros - intoDay) / 1000n));
  const year = day.getUTCFullYear();
  return year >= 1 && year <= 9999
    ? `${day.toISOString().slice(0, 10)}T${clockOf(intoDay)}Z`
    : undefined;
}
