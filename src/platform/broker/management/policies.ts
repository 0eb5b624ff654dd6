import { z } from 'zod';

export const policySchema = z.object({
  name: z.string(),
  pattern: z.string(),
  'apply-to': z.string(),
  priority: z.number(),
  definition: z.record(z.string(), z.unknown()),
});

export type Policy = z.output<typeof policySchema>;

/** The values of `apply-to`, where they do not follow from a type's name. */
const KINDS: Record<string, string[]> = { exchange: ['exchanges'], stream: ['queues', 'streams'] };

/** The broker passes over a policy with a key that the queue's type does not have. */
const KEYS_OF_OTHER_TYPES: Record<string, RegExp> = {
  classic:
    /^(delivery-limit|dead-letter-strategy|max-in-memory-|target-group-size|max-age|stream-)/,
  quorum: /^(ha-|queue-mode|queue-version|queue-master-locator|max-age|stream-)/,
};

/** What PCRE, which the broker uses, reads one way and JavaScript in another without complaint. */
const PCRE_ONLY = /\[:\^?\w+:\]|\[\^?\]|\\(?![bBdDsSwW])[a-zA-Z]/;

/**
 * The policies among these that may apply to a queue. That is the matching one of highest priority,
 * or several where only the broker can tell: at equal priorities, or for a pattern that we cannot read.
 */
export function policiesFor(queue: { name: string; type: string }, policies: Policy[]): Policy[] {
  const verdicts = policies.map((policy) => ({ policy, applies: applies(policy, queue) }));
  const highest = Math.max(
    ...verdicts.filter(({ applies }) => applies).map(({ policy }) => policy.priority),
  );
  return verdicts
    .filter(({ policy, applies }) => applies !== false && policy.priority >= highest)
    .map(({ policy }) => policy);
}

export function isOfOtherType(key: string, queueType: string): boolean {
  return KEYS_OF_OTHER_TYPES[queueType]?.test(key) ?? false;
}

function applies(policy: Policy, queue: { name: string; type: string }): boolean | undefined {
  const kinds = KINDS[queue.type] ?? ['queues', `${queue.type}_queues`];
  if (!['all', ...kinds].includes(policy['apply-to'])) return false;
  const isMatch = matches(policy.pattern, queue.name);
  // Which keys these are has changed between versions.
  if (isMatch && Object.keys(policy.definition).some((key) => isOfOtherType(key, queue.type)))
    return undefined;
  return isMatch;
}

function matches(pattern: string, name: string): boolean | undefined {
  if (PCRE_ONLY.test(pattern.replaceAll('\\\\', ''))) return undefined;
  // The broker compares bytes, so that "." takes one byte of "é".
  const bytes = (text: string): string => Buffer.from(text).toString('latin1');
  try {
    const [, ignoresCase, rest = ''] = /^(\(\?i\))?([^]*)$/.exec(pattern) ?? [];
    return new RegExp(bytes(rest), ignoresCase && 'i').test(bytes(name));
  } catch {
    return undefined;
  }
}
