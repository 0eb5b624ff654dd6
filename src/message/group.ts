import type { Message } from './message';

export const GROUP_HEADER = 'x-group-id';

/** Messages with no group share the empty one. */
export function groupOf({ properties }: Pick<Message, 'properties'>): string {
  const group = properties.headers?.[GROUP_HEADER];
  if (typeof group === 'string' || Buffer.isBuffer(group) || typeof group === 'number')
    return group.toString();
  return '';
}
