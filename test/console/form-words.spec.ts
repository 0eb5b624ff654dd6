import { inFormWords } from '../../src/console/wording/mistakes';

it.each([
  ['messages.0.id: expected at most 255 bytes', 'Message id: use at most 255 bytes'],
  [
    'delay: expected a duration from 0ms to 14d; a bare number is milliseconds; maxDeliveries: expected a whole number from 1 to 500',
    'Delay: use a duration from 0ms to 14d. Deliveries at most: use a whole number from 1 to 500',
  ],
  ['queues.a.b.deadLetterQueue: there is no queue "c"', 'Dead-letter queue: there is no queue "c"'],
  [
    'ratePerSecond: Too big: expected number to be <=1000000',
    'Messages a second: use 1000000 or less',
  ],
  ['reason: missing; say why they are discarded', 'Reason: say why they are discarded'],
  ['patch.1.path: missing; expected string', 'Patch, item 2, path: fill this in'],
  ['PostgreSQL: connection refused', 'PostgreSQL: connection refused'],
])('words %j as %j', (detail, words) => {
  expect(inFormWords(detail)).toBe(words);
});
