/**
 * How a header's value, which AMQP calls a field, is held. Text, booleans, null, buffers, arrays and
 * tables are JavaScript's own. A plain number has the type that `usualTypeOf` gives it. Any other
 * value names its type, as amqplib's timestamps do: `{ '!': 'int64', value: 3 }`.
 */
export interface TypedField {
  '!': string;
  value: unknown;
}

export type Table = Record<string, unknown>;

export interface NumberType {
  tag: string;
  size: number;
  kind: 'signed' | 'unsigned' | 'float';
}

/** Their `value` is a number, or text where JSON has no exact number: "NaN", "-0", 19 digits. */
export const NUMBER_TYPES = new Map<string, NumberType>([
  ['int8', { tag: 'b', size: 1, kind: 'signed' }],
  ['uint8', { tag: 'B', size: 1, kind: 'unsigned' }],
  ['int16', { tag: 's', size: 2, kind: 'signed' }],
  ['uint16', { tag: 'u', size: 2, kind: 'unsigned' }],
  ['int32', { tag: 'I', size: 4, kind: 'signed' }],
  ['uint32', { tag: 'i', size: 4, kind: 'unsigned' }],
  ['int64', { tag: 'l', size: 8, kind: 'signed' }],
  // Python's py-amqp, which Celery uses, writes 64-bit integers under a tag of their own.
  ['longlong', { tag: 'L', size: 8, kind: 'signed' }],
  ['float', { tag: 'f', size: 4, kind: 'float' }],
  ['double', { tag: 'd', size: 8, kind: 'float' }],
  ['timestamp', { tag: 'T', size: 8, kind: 'unsigned' }],
]);

/** A header that is nested deeper is kept as its bytes. Nothing recurses further than this. */
export const MAX_FIELD_DEPTH = 24;

export function usualTypeOf(value: number): string {
  if (!Number.isInteger(value) || Math.abs(value) >= 2 ** 63) return 'double';
  return value === (value | 0) ? 'int32' : 'int64';
}

export function isTypedField(field: unknown): field is TypedField {
  return typeof field === 'object' && field !== null && Object.hasOwn(field, '!');
}

/** A table that has the key "!" is wrapped, so that it is not taken for a typed field. */
export function tableField(table: Table): unknown {
  return isTypedField(table) ? { '!': 'table', value: table } : table;
}

/** A header may be named `__proto__`. */
export function setField(table: Table, name: string, value: unknown): void {
  if (name !== '__proto__') table[name] = value;
  else Object.defineProperty(table, name, { value, enumerable: true, configurable: true });
}

export function mapTable(table: object, map: (value: unknown, name: string) => unknown): Table {
  const mapped: Table = {};
  for (const name in table) {
    const value = (table as Table)[name];
    if (value !== undefined) setField(mapped, name, map(value, name));
  }
  return mapped;
}

/** Replaces each typed value inside a field, and keeps its tables and arrays. */
export function mapTypedFields(field: unknown, map: (typed: TypedField) => unknown): unknown {
  if (typeof field !== 'object' || field === null || Buffer.isBuffer(field)) return field;
  const mapInner = (inner: unknown): unknown => mapTypedFields(inner, map);
  if (Array.isArray(field)) return field.map(mapInner);
  if (!isTypedField(field)) return mapTable(field, mapInner);
  if (field['!'] !== 'table') return map(field);
  return { '!': 'table', value: mapTable(Object(field.value) as object, mapInner) };
}

/** As amqplib decodes it, which is how handlers get it. */
export function untyped(field: unknown): unknown {
  return mapTypedFields(field, (typed) => {
    const { '!': type, value } = typed;
    if (type === 'longstr') return Buffer.from(String(value), 'base64').toString();
    if (type === 'timestamp') return { '!': type, value: Number(value) };
    return NUMBER_TYPES.has(type) ? Number(value) : typed;
  });
}

/** Whether amqplib's reading of it loses a type or a value. */
export function losesDetail(field: unknown): boolean {
  let loses = false;
  mapTypedFields(field, ({ '!': type, value }) => {
    loses ||= type === 'timestamp' ? typeof value !== 'number' : type !== 'decimal';
  });
  return loses;
}
