import type { Policy } from './policies';

/** A policy cannot be empty, so one that only lifts limits holds this in their place. */
export const NO_LENGTH_LIMIT = 2 ** 31 - 1;

/** How a queue was declared, and the policies on it as far as they are known. */
export interface QueueSetup {
  name: string;
  /** `classic`, `quorum` or `stream`. */
  type: string;
  durable: boolean;
  autoDelete: boolean;
  arguments: Record<string, unknown>;
  policy?: Policy;
  /** One at most applies. There are several here if we cannot tell which. */
  operatorPolicies: Policy[];
}

export type LimitKey =
  | 'message-ttl'
  | 'expires'
  | 'max-length'
  | 'max-length-bytes'
  | 'delivery-limit'
  | 'consumer-timeout';

type TextKey =
  'overflow' | 'dead-letter-exchange' | 'dead-letter-routing-key' | 'dead-letter-strategy';

/** One place where a key is set. */
export type Setting = { value: unknown } & (
  { from: 'argument' } | { from: 'policy' | 'operator policy'; policy: Policy }
);

/** Everywhere that a key is set: the operator policy first, then the policy, then the argument. */
export function settingsOf(queue: QueueSetup, key: LimitKey | TextKey): Setting[] {
  const inPolicy = (from: 'policy' | 'operator policy', policy: Policy): Setting => ({
    from,
    policy,
    value: policy.definition[key],
  });
  const settings: Setting[] = [
    ...queue.operatorPolicies.map((policy) => inPolicy('operator policy', policy)),
    ...(queue.policy ? [inPolicy('policy', queue.policy)] : []),
    { from: 'argument', value: queue.arguments[`x-${key}`] },
  ];
  return settings.filter(({ value }) => value !== undefined);
}

/** The lowest limit wins, wherever it is set. Infinity if there is none. */
export function limitOf(queue: QueueSetup, key: LimitKey): number {
  const limit = Math.min(...settingsOf(queue, key).map(({ value }) => Number(value)));
  return key === 'max-length' && limit >= NO_LENGTH_LIMIT ? Infinity : limit;
}

/** An argument beats a policy, except that a quorum queue takes `overflow` from the policy. */
export function textOf(queue: QueueSetup, key: TextKey): string | undefined {
  const settings = settingsOf(queue, key);
  const argument = settings.find(({ from }) => from === 'argument');
  const policyWins = key === 'overflow' && queue.type === 'quorum';
  const { value } = (policyWins ? undefined : argument) ?? settings[0] ?? {};
  return typeof value === 'string' ? value : undefined;
}

/** Whether a full queue refuses new messages. Otherwise it drops its oldest. */
export function refusesWhenFull(queue: QueueSetup): boolean {
  const overflow = textOf(queue, 'overflow');
  // A quorum queue takes reject-publish-dlx without complaint, and drops its oldest.
  return (
    overflow === 'reject-publish' || (overflow === 'reject-publish-dlx' && queue.type === 'classic')
  );
}

/** The limits that take messages out of a queue while they only wait in it. */
export function droppingLimits(queue: QueueSetup): LimitKey[] {
  const keys: LimitKey[] = ['message-ttl', 'expires'];
  if (!refusesWhenFull(queue)) keys.push('max-length', 'max-length-bytes');
  return keys.filter((key) => limitOf(queue, key) < Infinity);
}

export function keepsMessages(queue: QueueSetup): boolean {
  const lasts = queue.durable && !queue.autoDelete && queue.type !== 'stream';
  return lasts && droppingLimits(queue).length === 0;
}

/** Whether a message that only waits in it can vanish, and not just be dead-lettered. */
export function losesMessages(queue: QueueSetup): boolean {
  const limits = droppingLimits(queue);
  const deadLetters = textOf(queue, 'dead-letter-exchange') !== undefined;
  return limits.includes('expires') || (limits.length > 0 && !deadLetters);
}
