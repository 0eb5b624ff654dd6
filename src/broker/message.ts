import { hash, randomUUID } from 'node:crypto';
import type { Message as Raw } from 'amqplib';
import { databaseNow } from '../concurrency/clock';
import type { Content } from '../content/encoding';
import { storableText } from '../policy/failure';
import type { Journey } from './journey';
import type { Address } from './layout';
import { NOTE, NOTE_IN_BODY, readNote, SENT } from './note';
import {
  carriedHeaders,
  carriedProperties,
  exactOf,
  fromPlain,
  toPlain,
  withheldProperties,
  withoutOwnHeaders,
  type Headers,
  type Properties,
} from './properties';
import { NotPublishedError, type Outgoing, type Publisher } from './publisher';
import { EXACT, type ExactHeaders } from './wire/keep-exact';

/** A message as its producer sent it, however many copies it has been through. */
export interface Message {
  /** The producer's id, or one given on receipt. */
  id: string;
  /** False if the id was made just now, and so would not survive a redelivery. */
  idIsStored: boolean;
  /** True until this service has published or parked it. */
  isNew: boolean;
  body: Buffer;
  properties: Properties;
  journey: Journey;
}

export function contentOfMessage({
  body,
  properties,
}: Pick<Message, 'body' | 'properties'>): Content {
  return { body, contentType: properties.contentType, contentEncoding: properties.contentEncoding };
}

/** Reads a delivery. Except on a dead-letter queue, a journey counts only if it is about `queue`. */
export function readMessage(raw: Raw, queue: string, isDeadLetterQueue = false): Message {
  const properties = raw.properties as Properties;
  const storedId = usableId(properties.messageId);
  const { exchange, routingKey } = raw.fields;
  const message: Message = {
    id: storedId ?? randomUUID(),
    idIsStored: storedId !== undefined,
    isNew: true,
    body: raw.content,
    properties,
    journey: { queue, exchange, routingKey, attempts: [] },
  };

  if (properties.headers?.[SENT] !== undefined) {
    message.isNew = false;
    properties.headers = withoutOwnHeaders(properties.headers);
    return message;
  }

  const note = properties.headers && readNote(properties.headers, raw.content);
  // A service that forwards headers hands us the journey of some other queue.
  if (!note || !(isDeadLetterQueue || note.journey.queue === queue)) return message;

  const withheld = fromPlain(note.withheld);
  // If the broker dead-lettered it, the broker's headers tell why. Otherwise they are about a wait.
  const pick = isDeadLetterQueue && !note.journey.verdict ? withoutOwnHeaders : carriedHeaders;
  const headers = { ...withheld.headers, ...pick(properties.headers) };
  message.isNew = false;
  message.body = raw.content.subarray(note.bytesInBody);
  message.journey = note.journey;
  if (storedId === undefined && note.id && isAbout(note.journey, message.body)) {
    message.id = note.id;
    message.idIsStored = true;
  }
  message.properties = Object.assign(carriedProperties(properties, undefined, headers), withheld, {
    headers,
    // Otherwise the copy's message id may be one that we made, and the producer's is withheld.
    messageId: note.id === undefined ? withheld.messageId : properties.messageId,
  });
  return message;
}

/** A consumer may have forwarded a replay's headers on some other message. */
function isAbout({ replay }: Journey, body: Buffer): boolean {
  return replay?.digest === digestOf(body);
}

export function digestOf(body: Buffer): string {
  return hash('sha256', body, 'base64url').slice(0, 16);
}

/** amqplib decodes a binary id with loss, after which two different ids could look the same. */
export function usableId(id: string | undefined): string | undefined {
  return id && !id.includes('\uFFFD') ? id : undefined;
}

/** What is needed to publish a copy. With no `id`, the copy has none. */
export type Copyable = Pick<Message, 'body' | 'properties' | 'journey'> & {
  id: string | undefined;
  /** For a FIFO queue. RabbitMQ 4 would reorder by priority, so that travels in the note instead. */
  keepsOrder?: boolean;
};

/** A message that starts out from here. Most have nothing to note, and that is quicker to read. */
export function firstCopy(message: Copyable): Outgoing {
  const { id, body, properties, journey } = message;
  const hidesPriority = message.keepsOrder && properties.priority !== undefined;
  if (hidesPriority || (journey.expiresAt ?? journey.notBefore)) return plainCopy(message);
  const headers = carriedHeaders(properties.headers);
  headers[SENT] = true;
  return { body, options: optionsOf(properties, id, headers) };
}

/** The same bytes and properties, with the journey in a header. */
export function plainCopy({ id, body, properties, journey, keepsOrder }: Copyable): Outgoing {
  const headers: ExactHeaders = carriedHeaders(properties.headers);
  Object.assign(headers, summaryHeaders(journey));
  const options = optionsOf(properties, id, headers);
  const withheld = withheldProperties(properties);
  const binary = headers[EXACT]?.binary;
  if (binary) withheld.exact = { binary };
  if (keepsOrder) {
    withheld.priority = options.priority;
    options.priority = undefined;
  }
  headers[NOTE] = JSON.stringify({ journey, withheld: toPlain(withheld) });
  options.expiration = expirationOf(journey);
  return { body, options };
}

function optionsOf(
  properties: Properties,
  id: string | undefined,
  headers: ExactHeaders,
): Outgoing['options'] {
  headers[EXACT] = { ...exactOf(properties), clusterId: properties.clusterId };
  return carriedProperties(properties, id, headers);
}

/** Headers must fit one frame. Where the message's own leave no room for ours, all go in the body. */
function packedCopy({ id, body, properties, journey }: Copyable): Outgoing {
  const note = Buffer.from(JSON.stringify({ journey, withheld: toPlain(properties) }));
  const headers = { ...summaryHeaders(journey), [NOTE_IN_BODY]: note.length };
  return {
    body: Buffer.concat([note, body]),
    options: { messageId: id, headers, expiration: expirationOf(journey) },
  };
}

/** A dead letter has no deadline left. A FIFO message must expire in its place, and not on the way. */
function expirationOf({ expiresAt, notBefore, verdict }: Journey): number | undefined {
  if (expiresAt === undefined || notBefore !== undefined || verdict) return undefined;
  return Math.min(Math.max(expiresAt - databaseNow(), 1), 2 ** 32 - 1);
}

/** For people and other tools that look at the error exchange. */
function summaryHeaders({ queue, attempts, verdict }: Journey): Headers {
  if (!verdict) return {};
  return {
    'x-dlc-queue': queue,
    'x-dlc-reason': verdict.reason,
    'x-dlc-attempts': attempts.length,
    'x-dlc-error': storableText(attempts.at(-1)?.error ?? '', 300),
  };
}

/** Publishes a copy that `readMessage` turns back into the same message, whatever its headers. */
export function publishCopy(
  publisher: Publisher,
  address: Address,
  message: Copyable,
): Promise<void> {
  return sendCopy((copy) => publisher.publish(address, copy), message);
}

type Send = (copy: Outgoing) => Promise<void>;

/** As `publishCopy`, by any means of sending. */
export function sendCopy(send: Send, message: Copyable): Promise<void> {
  return sendFitting(send, plainCopy(message), () => packedCopy(message));
}

/**
 * For a consumer that is not ours: the producer's own message id, or none if it gave none, and one
 * header by which we know the message if it comes back. That is left off if there is no room for it.
 */
export function sendAsItCame(send: Send, message: Copyable & { id: string }): Promise<void> {
  const { id, body, properties, journey } = message;
  const copyWith = (note: string | undefined): Outgoing => {
    const headers = { ...carriedHeaders(properties.headers), [NOTE]: note };
    return { body, options: optionsOf(properties, properties.messageId, headers) };
  };
  const note = JSON.stringify({ journey, id, withheld: {} });
  return sendFitting(send, copyWith(note), () => copyWith(undefined));
}

async function sendFitting(send: Send, copy: Outgoing, smaller: () => Outgoing): Promise<void> {
  try {
    await send(copy);
  } catch (error) {
    if (!(error instanceof NotPublishedError && error.kind === 'unencodable')) throw error;
    await send(smaller());
  }
}
