import type { Message as Raw } from 'amqplib';
import fc from 'fast-check';
import { plainCopy } from '../../message/copies';
import { readMessage } from '../../message/message';
import { toPlain } from '../../message/properties';
import { searchTextOf, wordsOf } from '../search-text';
import { arrivalOf } from './arrival';

const HEADERS =
  `x-death x-first-death-queue x-last-death-reason x-original-exchange x-original-routingKey x-exception-message
  MT-Reason MT-Fault-InputAddress MT-Fault-Message NServiceBus.FailedQ NServiceBus.ExceptionInfo.Message rascal
  x-dlc x-dlc-note-bytes x-dlc-sent queue reason time value routing-keys error message originalQueue ! __proto__`.split(
    /\s+/,
  );

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('rejected', 'expired', '\0', '\ud800', '{}', 'q'.repeat(300)),
);
const { table } = fc.letrec((tie) => ({
  table: fc.dictionary(fc.constantFrom(...HEADERS), tie('value'), { maxKeys: 5 }),
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.double(),
    fc.constant(null),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    tie('table'),
    fc.array(tie('value'), { maxLength: 2 }),
  ),
}));

const delivered = (content: Buffer, properties: object) =>
  ({ content, properties, fields: { exchange: '', routingKey: 'q' } }) as Raw;

it('makes a dead letter that PostgreSQL can store, whatever the headers and body hold', () => {
  fc.assert(
    fc.property(table, text, fc.uint8Array(), (headers, messageId, bytes) => {
      const body = Buffer.from(bytes);
      const { queue, error, cause, failedAt, message } = arrivalOf(
        readMessage(delivered(body, { headers, messageId }), 'dead', true),
        'dead',
      );

      expect(`${queue} ${error} ${cause.summary} ${searchTextOf({ body })}`).not.toMatch(
        /[\0\p{Cs}]/u,
      );
      expect(Date.parse(failedAt)).toBeGreaterThan(0);
      expect(wordsOf(searchTextOf({ body })).every((word) => word === (word | 0))).toBe(true);
      expect(message.body).toEqual(body);
    }),
    { seed: 1, numRuns: 1500 },
  );
});

it('reads a copy back as the message that it was made from', () => {
  fc.assert(
    fc.property(table, (all) => {
      const headers = Object.fromEntries(
        Object.entries(all).filter(([name]) => !name.startsWith('x-dlc')),
      );
      const original = readMessage(
        delivered(Buffer.from('body'), { headers, messageId: 'id', userId: 'u', expiration: '5' }),
        'q',
      );
      const { body, options } = plainCopy(original);
      const asJson = (value: unknown) => JSON.parse(JSON.stringify(toPlain(value)));

      expect(asJson(readMessage(delivered(body, options), 'q').properties)).toEqual(
        asJson(original.properties),
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});

it("tells apart two consumers' failures of one message, when neither names its queue", () => {
  const keyOf = (error: string) => {
    const headers = { 'x-original-exchange': 'shop', 'x-exception-message': error };
    return arrivalOf(
      readMessage(delivered(Buffer.from('body'), { messageId: 'id', headers }), 'dead', true),
      'dead',
    ).key;
  };
  expect(keyOf('billing failed')).toBe(keyOf('billing failed'));
  expect(keyOf('billing failed')).not.toBe(keyOf('shipping failed'));
});
