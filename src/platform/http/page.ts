import { z } from 'zod';
import { count } from '../config/values';

export interface Page<Item> {
  items: Item[];
  total: number;
  /** The `cursor` of the next page, or null on the last. */
  next: string | null;
}

export function pageSchema<Item>(item: z.ZodType<Item>): z.ZodObject<{
  items: z.ZodArray<z.ZodType<Item>>;
  total: z.ZodInt;
  next: z.ZodNullable<z.ZodString>;
}> {
  return z.object({ items: z.array(item), total: z.int(), next: z.string().nullable() });
}

export const rowId = z.string().regex(/^\d{1,18}$/, 'expected an id');

export function paging(cursor: RegExp = /^\d{1,18}$/): {
  limit: z.ZodDefault<z.ZodType<number, number>>;
  cursor: z.ZodOptional<z.ZodString>;
} {
  return {
    limit: count(1, 1000).default(50),
    cursor: z.string().regex(cursor, 'expected `next` from the page before').optional(),
  };
}

export const pageQuerySchema = z.strictObject(paging());
export type PageQuery = z.output<typeof pageQuerySchema>;

/** `rows` were asked for with `limit + 1`; the extra one only shows that there are more. */
export function pageOf<Item>(
  rows: Item[],
  limit: number,
  total: number,
  cursorAfter: (last: Item) => string,
): Page<Item> {
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return {
    items,
    total,
    next: last !== undefined && rows.length > limit ? cursorAfter(last) : null,
  };
}

export function wholePage<Item>(items: Item[]): Page<Item> {
  return { items, total: items.length, next: null };
}
