import { quote } from '../../../message/content/content-error';
import { countUnits, parseDecimal } from './decimal';
import { clockOf, MICROS_PER_DAY, MICROS_PER_SECOND, microsOfNumber } from './epoch';
import { splitInto } from './literals';
import { ALLOW_ROUNDING, stringOrDigitsOf, type Reading, type ScalarReader } from './reading';

/** PostgreSQL keeps the three apart, since neither months nor days are all equally long. */
interface Span {
  months: bigint;
  days: bigint;
  micros: bigint;
}

/** Such as `['1.5', 'hours']`. */
type Amount = [number: string, unit: string];

const MINUTE = 60n * MICROS_PER_SECOND;
const HOUR = 60n * MINUTE;
const MAX_LENGTH = 200;

/** A capital M alone is left out: it is months to some and minutes to PostgreSQL. */
const UNITS: [names: RegExp, part: keyof Span, size: bigint][] = [
  [/^(millenni(um|a))$/i, 'months', 12_000n],
  [/^(century|centuries)$/i, 'months', 1200n],
  [/^decades?$/i, 'months', 120n],
  [/^(y|yrs?|years?)$/i, 'months', 12n],
  [/^(mons?|months?)$/i, 'months', 1n],
  [/^(w|weeks?)$/i, 'days', 7n],
  [/^(d|days?)$/i, 'days', 1n],
  [/^(h|hrs?|hours?)$/i, 'micros', HOUR],
  [/^m$/, 'micros', MINUTE],
  [/^(mins?|minutes?)$/i, 'micros', MINUTE],
  [/^(s|secs?|seconds?)$/i, 'micros', MICROS_PER_SECOND],
  [/^(ms|msecs?|milliseconds?)$/i, 'micros', 1000n],
  [/^(us|usecs?|microseconds?)$/i, 'micros', 1n],
];

const isoPart = (letter: string): string => `(?:([+-]?\\d+(?:[.,]\\d+)?)${letter})?`;
const ISO_DAYS = ['Y', 'M', 'W', 'D'].map(isoPart).join('');
const ISO = new RegExp(`^([+-]?)P${ISO_DAYS}(?:T${['H', 'M', 'S'].map(isoPart).join('')})?$`, 'i');
const ISO_UNITS = ['years', 'months', 'weeks', 'days', 'hours', 'minutes', 'seconds'];
const WORDS =
  /([+-]?)(?:(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)|(\d+(?:\.\d+)?|\.\d+) *([a-z]+))(?:,? +|(?<=[a-z])|$)/giy;

/** Takes `PT1H30M`, `1 day 02:00:00` or `1h30m`. Each part goes out signed, which every `IntervalStyle` reads alike. */
export const readInterval: ScalarReader = (value, { modifier }, reading) => {
  const text = stringOrDigitsOf(value, reading).trim();
  const micros = microsOfNumber(text, reading);
  const span = micros === undefined ? parseSpan(text, reading) : { months: 0n, days: 0n, micros };
  if (!reading.round && !fits(span, modifier))
    return reading.refuse(`${quote(text)} would be rounded`, ALLOW_ROUNDING);

  const sign = (count: bigint): string => (count < 0n ? '-' : '+');
  const size = (count: bigint): bigint => (count < 0n ? -count : count);
  return [
    `${sign(span.months)}${size(span.months)} months`,
    `${sign(span.days)}${size(span.days)} days`,
    sign(span.micros) + clockOf(size(span.micros)),
  ].join(' ');
};

function parseSpan(text: string, { refuse, round }: Reading): Span {
  const refuseForm = (): never =>
    refuse(`${quote(text)} is not a plain duration`, 'send one such as PT1H30M or "90 minutes"');
  if (text.length > MAX_LENGTH) return refuseForm();
  const { amounts, isNegated } = isoAmounts(text) ?? wordAmounts(text) ?? refuseForm();
  if (amounts.length === 0) return refuseForm();

  const span: Span = { months: 0n, days: 0n, micros: 0n };
  for (const [number, unit] of amounts) {
    const [, part, size] = UNITS.find(([names]) => names.test(unit)) ?? refuseForm();
    const decimal = parseDecimal(number) ?? refuseForm();
    // A day and a half is a day and 12 hours, so days are counted in microseconds first.
    const { count, isExact } =
      countUnits(decimal, part === 'days' ? size * MICROS_PER_DAY : size) ?? refuseForm();
    if (!isExact && part === 'months') return refuse(`${quote(text)} has part of a month`);
    if (!isExact && !round) return refuse(`${quote(text)} would be rounded`, ALLOW_ROUNDING);

    const signed = isNegated ? -count : count;
    if (part === 'days') {
      span.days += signed / MICROS_PER_DAY;
      span.micros += signed % MICROS_PER_DAY;
    } else span[part] += signed;
  }
  return span;
}

function isoAmounts(text: string): { amounts: Amount[]; isNegated: boolean } | undefined {
  const [whole, sign, ...numbers] = ISO.exec(text) ?? [];
  if (!whole) return undefined;
  const amounts = ISO_UNITS.flatMap((unit, index): Amount[] =>
    numbers[index] ? [[numbers[index].replace(',', '.'), unit]] : [],
  );
  return { amounts, isNegated: sign === '-' };
}

function wordAmounts(text: string): { amounts: Amount[]; isNegated: boolean } | undefined {
  const words = text.replace(/^@ */, '').replace(/ ago$/i, '');
  const matches = splitInto(WORDS, words);
  if (!matches) return undefined;
  // -1h30m is minus 90 minutes to Go, and minus 30 to PostgreSQL.
  if (matches[0]?.[1] === '-' && matches.some(([, sign]) => !sign)) return undefined;

  const amounts = matches.flatMap(
    ([, sign = '', hours, minutes = '', seconds = '', number = '', unit = '']): Amount[] =>
      hours === undefined
        ? [[sign + number, unit]]
        : [
            [sign + hours, 'hours'],
            [sign + minutes, 'minutes'],
            [sign + seconds, 'seconds'],
          ],
  );
  return { amounts, isNegated: / ago$/i.test(text) };
}

/** A column such as `interval day to minute` or `interval(0)` drops what is finer, with no error. */
function fits({ months, days, micros }: Span, modifier: number): boolean {
  if (modifier < 0) return true;
  // The upper half has a bit for each field that is kept, and the lower half has the decimals.
  const keeps = (bit: number): boolean => ((modifier >> 16) & (1 << bit)) !== 0;
  const [second, minute, hour, day, month] = [12, 11, 10, 3, 1].map(keeps);
  if (second) return micros % 10n ** BigInt(6 - Math.min(modifier & 0xffff, 6)) === 0n;
  if (minute || hour) return micros % (minute ? MINUTE : HOUR) === 0n;
  if (day) return micros === 0n;
  return micros === 0n && days === 0n && (month === true || months % 12n === 0n);
}
