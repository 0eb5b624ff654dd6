import fc from 'fast-check';
import { policiesFor, type Policy } from '../../platform/broker/management/policies';
import type { QueueSetup } from '../../platform/broker/management/queue-setup';
import { risksOf } from './queue-risks';

const errors = { exchange: 'dlc.errors', routingKey: 'q', queue: 'q.dead-letters' };
const limit = fc.constantFrom(3, 60_000);
const LIMITS = {
  'message-ttl': limit,
  expires: limit,
  'max-length': limit,
  'max-length-bytes': limit,
  'delivery-limit': fc.constantFrom(-1, 3, 2 ** 31 - 1),
  overflow: fc.constantFrom('drop-head', 'reject-publish', 'reject-publish-dlx'),
};
const KEYS = {
  ...LIMITS,
  'consumer-timeout': limit,
  'dead-letter-exchange': fc.constant('theirs'),
  'dead-letter-strategy': fc.constantFrom('at-least-once', 'at-most-once'),
};
const someOf = (keys: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(keys, { requiredKeys: [] });

function policy(definition: Policy['definition'], pattern = '.*', priority = 0): Policy {
  return { name: 'theirs', pattern, 'apply-to': 'queues', priority, definition };
}

/** The queue as it is once the broker has been given these commands. */
function after(fix: string, queue: QueueSetup): QueueSetup {
  const mended = { ...queue };
  for (const [, verb, priority, json] of fix.matchAll(
    /(set_\w+) .*?priority (\d+) .*?'(\{.*?\})'/g,
  )) {
    const made = policy(JSON.parse(json!), '^q$', Number(priority));
    if (verb === 'set_policy') mended.policy = made;
    else mended.operatorPolicies = policiesFor(queue, [...queue.operatorPolicies, made]);
  }
  return mended;
}

it('gives one command for a queue, after which no further command is needed', () => {
  const cases = fc.record({
    type: fc.constantFrom('classic', 'quorum'),
    version: fc.constantFrom('3.10.8', '4.0.5'),
    isWork: fc.boolean(),
    declared: someOf(KEYS),
    user: someOf(KEYS),
    operator: someOf(LIMITS),
  });
  fc.assert(
    fc.property(cases, ({ type, version, isWork, declared, user, operator }) => {
      const use = {
        name: 'q',
        errors: isWork ? errors : undefined,
        mustBeAlone: false,
        unackedFor: 1000,
      };
      const commandsFor = (setup: QueueSetup) =>
        risksOf(setup, use, { version, vhost: '/' })
          .map(({ fix }) => fix)
          .filter((fix) => fix.startsWith('rabbitmqctl'));
      const queue: QueueSetup = {
        name: 'q',
        type,
        durable: true,
        autoDelete: false,
        arguments: Object.fromEntries(
          Object.entries(declared).map(([key, value]) => [`x-${key}`, value]),
        ),
        policy: policy(user),
        operatorPolicies: [policy(operator)],
      };
      const [command = '', ...others] = new Set(commandsFor(queue));
      expect(others).toEqual([]);
      expect(commandsFor(after(command, queue))).toEqual([]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

it.each([
  ['^orders$', ['^orders$']],
  ['der', ['der']],
  ['(?i)^ORDERS', ['(?i)^ORDERS']],
  ['^other', ['.*']],
  ['\\\\A', ['.*']],
  ['^[[:digit:]]+$', ['^[[:digit:]]+$', '.*']],
  ['\\Aorders\\z', ['\\Aorders\\z', '.*']],
  ['^o++x', ['^o++x', '.*']],
])('takes the pattern %s over a catch-all only if it surely matches', (pattern, expected) => {
  const policies = [policy({}, pattern, 1), policy({})];
  const applying = policiesFor({ name: 'orders', type: 'quorum' }, policies);
  expect(applying.map(({ pattern }) => pattern)).toEqual(expected);
});
