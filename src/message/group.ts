import type { Message } from './message';
import { headerText } from './properties';

export const GROUP_HEADER = 'x-group-id';

/** Messages with no group share the empty one. */
export function groupOf({ properties }: Pick<Message, 'properties'>): string {
  const group = properties.headers?.[GROUP_HEADER];
  return typeof group === 'number' ? String(group) : (headerText(group) ?? '');
}
