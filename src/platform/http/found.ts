import { NotFoundException } from '@nestjs/common';
import { rowId } from './page';

/** Loads a thing by the id in a path. An id that could not be one is not found either. */
export async function found<Value>(
  kind: string,
  id: string,
  load: () => Promise<Value | undefined>,
): Promise<Value> {
  const value = rowId.safeParse(id).success ? await load() : undefined;
  if (value === undefined) throw new NotFoundException(`There is no such ${kind}`);
  return value;
}
