import { formatDuration } from '../../common/duration';
import {
  droppingLimits,
  limitOf,
  settingsOf,
  type LimitKey,
  type QueueSetup,
} from '../../platform/broker/management/queue-setup';

const DEFAULT_DELIVERY_LIMIT = 20;
const UNREACHABLE_DELIVERY_LIMIT = 1_000_000;

/** A limit under which the broker takes messages out of a queue, to drop or dead-letter them. */
export interface Removal {
  key: LimitKey;
  /** Which messages, as in "it drops …". */
  what: string;
  /** An argument sets it, which no policy can undo. */
  isDeclared: boolean;
}

export function removalsFrom(queue: QueueSetup, brokerMajor: number): Removal[] {
  const removals = droppingLimits(queue)
    .filter((key) => key !== 'expires')
    .map((key) => ({
      key,
      what: `${key === 'message-ttl' ? 'messages older than' : 'the oldest messages past'} ${describeLimit(queue, key)}`,
      isDeclared: `x-${key}` in queue.arguments,
    }));
  return queue.type === 'quorum' ? [...removals, ...deliveryLimit(queue, brokerMajor)] : removals;
}

/** Such as `message-ttl 5s (the policy "all")`. */
export function describeLimit(queue: QueueSetup, key: LimitKey): string {
  const limit = limitOf(queue, key);
  const amount = key.startsWith('max-length') ? String(limit) : formatDuration(limit);
  const setting = settingsOf(queue, key).find(({ value }) => Number(value) === limit);
  return setting && setting.from !== 'argument'
    ? `${key} ${amount} (the ${setting.from} "${setting.policy.name}")`
    : `x-${key} ${amount}`;
}

function deliveryLimit(queue: QueueSetup, brokerMajor: number): Removal[] {
  const key = 'delivery-limit';
  const settings = settingsOf(queue, key);
  // A negative limit means none from RabbitMQ 4 on. Before that, it drops on the first return.
  const binding = settings
    .map((setting) => ({ ...setting, limit: Number(setting.value) }))
    .filter(({ limit }) => limit <= UNREACHABLE_DELIVERY_LIMIT && (limit >= 0 || brokerMajor < 4))
    .sort((one, other) => one.limit - other.limit);
  const [lowest] = binding;
  if (!lowest && (settings.length > 0 || brokerMajor < 4)) return [];

  let source = "RabbitMQ 4's default delivery-limit";
  if (lowest?.from === 'argument') source = `x-${key}`;
  else if (lowest) source = `${key} in the ${lowest.from} "${lowest.policy.name}"`;
  const times = Math.max(lowest?.limit ?? DEFAULT_DELIVERY_LIMIT, 0);
  const what = `a message that is returned more than ${times} times (${source})`;
  return [{ key, what, isDeclared: binding.some(({ from }) => from === 'argument') }];
}
