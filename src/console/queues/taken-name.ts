import { call } from '../rest/client';
import type { Page } from '../rest/types';

/** PUT replaces what has the name, which is never what "new" means. */
export async function refuseTakenName(kind: 'queues' | 'exchanges', name: string): Promise<void> {
  const { items } = await call<Page<{ name: string }>>('GET', `/api/${kind}`);
  if (items.some((item) => item.name === name)) throw new Error(`The name "${name}" is taken`);
}
