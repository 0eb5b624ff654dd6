import { LosslessNumber, parse } from 'lossless-json';
import { ContentError, quote } from './content-error';

export const MAX_JSON_DEPTH = 64;
/** Before and after decompression. Parsed, JSON takes some tens of times its size. */
export const MAX_JSON_BYTES = 10 * 1024 * 1024;

/** JSON whose numbers are still the digits that were sent. */
export type Json = null | boolean | string | LosslessNumber | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export function parseJson(text: string): Json {
  return parseWith(parse, text) as Json;
}

/** With the same limits and errors, where numbers may be JavaScript's own. */
export function parseNativeJson(text: string): unknown {
  return parseWith(JSON.parse, text);
}

/** As `JSON.parse`, except that a whole number too large for a float is a bigint and not rounded. */
export function parseJsonWithBigInts(text: string): unknown {
  if (!/\d{16}/.test(text)) return parseNativeJson(text);
  const parseNumber = (digits: string): number | bigint =>
    /^-?\d{16,1000}$/.test(digits) && !Number.isSafeInteger(Number(digits))
      ? BigInt(digits)
      : Number(digits);
  return parseWith((json) => parse(json, null, { parseNumber }), text);
}

function parseWith(parser: (text: string) => unknown, text: string): unknown {
  if (text.trim() === '') throw new ContentError('malformed', 'The body is empty');
  if (nestsDeeperThan(MAX_JSON_DEPTH, text)) {
    const problem = `The JSON nests deeper than the limit of ${MAX_JSON_DEPTH} levels`;
    throw new ContentError('malformed', problem);
  }
  try {
    return parser(text);
  } catch (error) {
    const problem = text.includes('\0')
      ? 'it holds a NUL byte; if it is UTF-16, declare the charset in the content type'
      : (error as Error).message.slice(0, 200);
    throw new ContentError('malformed', `The body is not valid JSON: ${problem}`);
  }
}

export function isJsonNumber(value: unknown): value is LosslessNumber {
  // Not instanceof, which an object with a number under the key "__proto__" would pass.
  return value != null && Object.getPrototypeOf(value) === LosslessNumber.prototype;
}

export function isJsonObject(value: Json | undefined): value is JsonObject {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !isJsonNumber(value)
  );
}

/** Names a value in an error, such as "an array". */
export function describeJson(value: Json): string {
  if (typeof value === 'string') return `the string ${quote(value)}`;
  if (value === null || typeof value === 'boolean') return String(value);
  if (Array.isArray(value)) return 'an array';
  return isJsonNumber(value) ? 'a number' : 'an object';
}

/** Checked before parsing, since the parser recurses. */
function nestsDeeperThan(limit: number, text: string): boolean {
  if (text.length <= limit) return false;
  let depth = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const char = text[index];
    if (inString) {
      if (char === '\\') index++;
      else if (char === '"') inString = false;
    } else if (char === '"') inString = true;
    else if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && ++depth > limit) return true;
  }
  return false;
}

/** Compact, with every number as it was written. */
export function stringifyJson(value: Json): string {
  if (isJsonNumber(value)) return value.value;
  if (Array.isArray(value)) return `[${value.map(stringifyJson).join()}]`;
  if (!isJsonObject(value)) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, inner]) => `${JSON.stringify(key)}:${stringifyJson(inner)}`)
    .join()}}`;
}
