import { z } from 'zod';

/** A value from `${NAME}` is always text, so numbers and switches may be written as text. */
export function fromText<Schema extends z.ZodType>(
  schema: Schema,
): z.ZodType<z.output<Schema>, z.input<Schema>> {
  return z.preprocess((value: z.input<Schema>): unknown => {
    const isLiteral = typeof value === 'string' && /^(true|false|\d+(\.\d+)?)$/.test(value.trim());
    return isLiteral ? ({ true: true, false: false }[value.trim()] ?? Number(value)) : value;
  }, schema);
}

/** In YAML, a key with nothing under it is null. */
export function section<Schema extends z.ZodType>(
  schema: Schema,
): z.ZodPrefault<z.ZodType<z.output<Schema>, z.input<Schema> | undefined>> {
  return z
    .preprocess((value: z.input<Schema> | undefined): unknown => value ?? {}, schema)
    .prefault({} as never);
}

export function count(min: number, max: number): z.ZodType<number, number> {
  const range = `expected a whole number from ${min} to ${max}`;
  return fromText(z.int(range).min(min, range).max(max, range));
}

export const flag = fromText(z.boolean('expected true or false'));

export const queueName = z
  .string()
  .regex(
    /^(?!amq\.)[^\p{Cc}\s](?:\P{Cc}*[^\p{Cc}\s])?$/u,
    'expected a queue name that does not start with "amq."',
  )
  .refine((name) => Buffer.byteLength(name) <= 200, 'expected a name of at most 200 bytes');

export const token = z
  .string('expected text; put the value in quotes')
  .trim()
  .regex(/^[\x21-\x7e]+$/, 'expected a token of printable ASCII with no spaces');
