import { splitNumber } from 'lossless-json';
import { quote } from '../content/content-error';
import { describeJson, isJsonNumber, stringifyJson, type Json } from '../content/json';
import { BadMessageError } from '../policy/errors';
import type { Column } from './table-shape';

const INTEGER_TYPE = /^(smallint|integer|bigint)\b/;
const TIME_TYPE = /^(date|timestamp)\b/;
const JSON_TYPE = /^jsonb?\b/;
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MAX_INTEGER_DIGITS = 19;

/** A JSON value as the text that PostgreSQL reads for a column. It refuses what would be altered. */
export function cellOf(value: NonNullable<Json>, column: Column, path: string): string {
  const refuse = (problem: string): never => {
    throw new BadMessageError(
      `${path} ${problem}, so it cannot go into the column "${column.name}"`,
    );
  };
  const element = (item: Json): string => {
    if (item === null) return 'NULL';
    if (Array.isArray(item) && !JSON_TYPE.test(column.type)) return `{${item.map(element).join()}}`;
    return `"${scalarOf(item, column, refuse).replace(/["\\]/g, '\\$&')}"`;
  };

  if (!column.isArray) return scalarOf(value, column, refuse);
  return Array.isArray(value)
    ? `{${value.map(element).join()}}`
    : refuse(`is ${describeJson(value)} and not an array`);
}

function scalarOf(
  value: NonNullable<Json>,
  column: Column,
  refuse: (problem: string) => never,
): string {
  if (JSON_TYPE.test(column.type)) return stringifyJson(value);
  const text =
    typeof value === 'string' ? value : isJsonNumber(value) ? value.value : stringifyJson(value);
  if (/[\0\p{Cs}]/u.test(text)) return refuse('holds a NUL character or half of a surrogate pair');

  // PostgreSQL would take 01/02/2024 one way or the other, by its settings.
  if (TIME_TYPE.test(column.type) && !/^\s*\d{4}-\d\d-\d\d/.test(text)) {
    return refuse(`${quote(text)} is not an ISO 8601 date`);
  }

  const [, clock, zone] =
    (TIME_TYPE.test(column.type) && /^[\d-]{10}[T ]([\d:.]+) ?(.*)$/i.exec(text.trim())) || [];
  if (column.type.startsWith('timestamp with time') && clock && !zone) {
    return refuse(`${quote(text)} is ambiguous, as it has no time zone`);
  }
  if (
    column.type.startsWith('timestamp without') &&
    zone &&
    !/^(Z|UTC|[+-]00(:?00)?)$/i.test(zone)
  ) {
    return refuse(`${quote(text)} would lose its time zone`);
  }

  const isInteger = INTEGER_TYPE.test(column.type);
  const scale = isInteger ? 0 : column.type.startsWith('money') ? 2 : column.scale;
  if (scale === null || (/^\d+$/.test(text) && scale >= 0)) return text;
  if (!DECIMAL.test(text.trim())) return refuse(`${quote(text)} is not a plain decimal number`);

  const { sign, digits, exponent } = splitNumber(
    text
      .trim()
      .replace(/^\+/, '')
      .replace(/^(-?)\./, '$10.'),
  );
  if (digits === '0') return '0';
  if (digits.length - 1 - exponent > scale)
    return refuse(`${quote(text)} would be rounded to ${scale} decimals`);
  // 5.0 and 1e3 are whole numbers, in a form that an integer column refuses.
  return isInteger && exponent < MAX_INTEGER_DIGITS
    ? sign + digits.padEnd(exponent + 1, '0')
    : text;
}
