import { plainCopy } from './copies';
import { deadLetterActionOf } from './dead-letter';
import { readMessage, type Message } from './message';

function diedAndRead(mustStay: boolean | undefined): Message {
  const verdict = { reason: 'exhausted' as const, at: new Date(0).toISOString(), mustStay };
  const journey = { queue: 'ledger', exchange: '', routingKey: 'ledger', attempts: [], verdict };
  const { body, options } = plainCopy({ id: 'a', body: Buffer.from('a'), properties: {}, journey });
  const raw = { content: body, properties: options, fields: journey };
  return readMessage(raw as never, 'ledger.dead-letters', true);
}

it('makes a dead letter of a message that its group waits for, though the queue now moves them', () => {
  const settings = { deadLetterQueue: 'later' };
  expect(deadLetterActionOf(diedAndRead(true), 'exhausted', settings)).toBe('dead-letter');
  expect(deadLetterActionOf(diedAndRead(undefined), 'exhausted', settings)).toBe('move');
});
