import { call } from '../rest/client';
import type { Page } from '../rest/types';

/** A "new" form checks the name first, because PUT would replace a queue or exchange that has it. */
export async function refuseTakenName(kind: 'queues' | 'exchanges', name: string): Promise<void> {
  const { items } = await call<Page<{ name: string }>>('GET', `/api/${kind}`);
  if (items.some((item) => item.name === name)) throw new Error(`The name "${name}" is taken`);
}
