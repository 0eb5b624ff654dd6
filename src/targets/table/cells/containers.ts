import { quote } from '../../../message/content/content-error';
import { describeJson, isJsonObject, type Json } from '../../../message/content/json';
import { memberSpelledLike } from '../../../message/content/spelling';
import {
  scalarNameOf,
  type ArrayType,
  type ColumnType,
  type CompositeType,
  type RangeType,
} from '../column-type';
import { quoted, splitInto, splitLiteral } from './literals';
import type { Reading, Value } from './reading';

/** Reads an element, a bound or a field by the rules of its own type. */
export type PartReader = (value: Value, type: ColumnType, reading: Reading) => string;

/** For these a JSON array is one value, and not a further dimension. */
const TAKES_ARRAYS = /^(jsonb?|vector|halfvec)$/;
const RANGES = /\s*([[(](?:"(?:[^"\\]|\\.)*"|[^"()[\]])*[\])]|empty)\s*(?:,|$)/giy;
const PARSE_IT = '"as: json-text" would read a string as JSON';

export function readArray(
  value: Value,
  type: ArrayType,
  reading: Reading,
  read: PartReader,
): string {
  if (!Array.isArray(value)) {
    const remedy = typeof value === 'string' ? PARSE_IT : undefined;
    return reading.refuse(`is ${describeJson(value)} and not an array`, remedy);
  }
  const { element, delimiter } = type;
  const nests = element.kind !== 'array' && !TAKES_ARRAYS.test(scalarNameOf(element));
  const lengths: number[] = [];
  for (let first: Json | undefined = value; Array.isArray(first); first = nests ? first[0] : null)
    lengths.push(first.length);

  // PostgreSQL takes some uneven arrays, and moves or drops their elements.
  const literalOf = (item: Json, depth: number): string => {
    const length = lengths[depth];
    const isLevel = Array.isArray(item) && (nests || depth === 0);
    if (!isLevel && length === undefined)
      return item === null ? 'NULL' : quoted(read(item, element, reading));
    if (!isLevel || item.length !== length || (depth > 0 && length === 0))
      return reading.refuse('holds arrays that are empty or of different lengths');
    return `{${item.map((inner) => literalOf(inner, depth + 1)).join(delimiter)}}`;
  };
  return literalOf(value, 0);
}

/** Only PostgreSQL's notation says whether the ends belong to the range. The array [1,5] does not. */
export function readRange(
  value: Value,
  type: RangeType,
  reading: Reading,
  read: PartReader,
): string {
  const refuseForm = (): never =>
    reading.refuse(`is ${describeJson(value)} and not a range such as "[1,5)"`);
  const rangeOf = (text: string): string => {
    if (/^empty$/i.test(text)) return text;
    const [, opening, inside = '', closing = ''] = /^([[(])(.*)([\])])$/s.exec(text) ?? [];
    const bounds = splitLiteral(inside);
    if (!opening || bounds?.length !== 2) return refuseForm();
    const texts = bounds.map((bound) => {
      if (bound === null) return '';
      return /^-?infinity$/.test(bound) ? bound : quoted(read(bound, type.bound, reading));
    });
    return opening + texts.join() + closing;
  };

  if (typeof value !== 'string') return refuseForm();
  if (type.kind === 'range') return rangeOf(value.trim());
  const [, list] = /^\{(.*)\}$/s.exec(value.trim()) ?? [];
  const ranges = (list === undefined ? undefined : splitInto(RANGES, list.trim())) ?? refuseForm();
  return `{${ranges.map(([, range = '']) => rangeOf(range)).join()}}`;
}

/** Takes an object with the fields' names as its keys, or PostgreSQL's notation, `(1,abc)`. */
export function readComposite(
  value: Value,
  { fields }: CompositeType,
  reading: Reading,
  read: PartReader,
): string {
  const names = fields.map(({ name }) => name);
  let items: Json[] | undefined;
  if (isJsonObject(value)) {
    const keys = names.map((name) => memberSpelledLike(value, name, names));
    const extra = Object.keys(value).find((key) => !keys.includes(key));
    if (extra !== undefined)
      return reading.refuse(`has the key ${quote(extra)}, which is no field`);
    items = keys.map((key) => (key === undefined ? null : (value[key] ?? null)));
  } else if (typeof value === 'string' && /^\(.*\)$/s.test(value.trim())) {
    items = splitLiteral(value.trim().slice(1, -1));
  }
  if (items?.length !== fields.length)
    return reading.refuse(`is ${describeJson(value)} and not an object with ${names.join(', ')}`);

  const texts = fields.map(({ type }, index) => {
    const item = items[index] ?? null;
    // In PostgreSQL's notation every field is text, so a JSON field holds the text of its value.
    const isJsonText = typeof value === 'string' && /^jsonb?$/.test(scalarNameOf(type));
    const fieldReading: Reading = { ...reading, as: isJsonText ? 'json-text' : undefined };
    return item === null ? '' : quoted(read(item, type, fieldReading));
  });
  return `(${texts.join()})`;
}
