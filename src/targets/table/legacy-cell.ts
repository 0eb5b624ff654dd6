import { stringifyJson, type Json } from '../../message/content/json';
import { countUnits, parseDecimal } from './cells/decimal';
import { quoted } from './cells/literals';
import { textOfValue, type Value } from './cells/reading';
import { innermostOf } from './column-type';
import type { Column } from './table-shape';

/**
 * The text that version 0.1.0 made of a value. It is never stored. The fingerprints in that version's
 * receipts were made of it, and a message that it stored must still be known for a repeat.
 */
export function legacyCellOf(value: Json | undefined, column: Column): string | null {
  if (value === undefined || value === null) return null;
  const isJson = /^jsonb?\b/.test(column.castTo);
  const scalar = (item: Value): string =>
    isJson ? stringifyJson(item) : withNumberTidied(textOfValue(item), column);
  const element = (item: Json): string => {
    if (item === null) return 'NULL';
    return Array.isArray(item) && !isJson ? literal(item) : quoted(scalar(item));
  };
  const literal = (items: Json[]): string => `{${items.map(element).join()}}`;

  const text =
    column.type.kind === 'array' && Array.isArray(value) ? literal(value) : scalar(value);
  // That version refused a NUL too, and no parameter can hold one.
  return text.replaceAll('\0', '\\0');
}

function withNumberTidied(text: string, { castTo, type }: Column): string {
  const innermost = innermostOf(type);
  const modifier = innermost.kind === 'scalar' ? innermost.modifier : -1;
  const isInteger = /^(smallint|integer|bigint)\b/.test(castTo);
  const hasScale = /^money\b/.test(castTo) || (/^numeric\b/.test(castTo) && modifier >= 0);
  const decimal = (isInteger || hasScale) && !/^\d+$/.test(text) ? parseDecimal(text) : undefined;
  if (!decimal) return text;
  if (decimal.digits === '') return '0';
  const units = isInteger ? countUnits(decimal, 1n) : undefined;
  return units?.isExact ? String(units.count) : text;
}
