import type { Options } from 'amqplib';

export type Headers = Record<string, unknown>;

/** A message's AMQP properties. */
export interface Properties {
  contentType?: string;
  contentEncoding?: string;
  headers?: Headers;
  deliveryMode?: number;
  priority?: number;
  correlationId?: string;
  replyTo?: string;
  expiration?: string;
  messageId?: string;
  timestamp?: number;
  type?: string;
  userId?: string;
  appId?: string;
}

/** The broker writes these, or acts on them: on a copy they would send it elsewhere or drop it. */
const BROKER_HEADER = /^(B?CC|x-death|x-(first|last)-death-\w+|x-(delivery|acquired)-count)$/;

/** Splits properties into what a copy may carry and what must only be kept on record. */
export function splitProperties(properties: Properties): {
  carried: Options.Publish;
  withheld: Properties;
} {
  const { userId, expiration, deliveryMode, messageId, headers = {}, ...rest } = properties;
  const entries = Object.entries(headers);
  const carried = entries.filter(([name]) => !BROKER_HEADER.test(name));
  const withheld = entries.filter(([name]) => BROKER_HEADER.test(name));
  return {
    carried: { ...rest, headers: Object.fromEntries(carried) },
    withheld: {
      userId,
      expiration,
      deliveryMode,
      messageId,
      headers: Object.fromEntries(withheld),
    },
  };
}

const MAX_HEADER_DEPTH = 64;

/** Properties as JSON can hold them. Binary values become `{ "!": "bytes", value: base64 }`. */
export function toPlain(value: unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Buffer.isBuffer(value)) return { '!': 'bytes', value: value.toString('base64') };
  if (depth > MAX_HEADER_DEPTH) return '(nested too deeply)';
  return mapValues(value, (inner) => toPlain(inner, depth + 1));
}

export function fromPlain(value: unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if ('!' in value && value['!'] === 'bytes' && 'value' in value) {
    return Buffer.from(String(value.value), 'base64');
  }
  return depth > MAX_HEADER_DEPTH ? null : mapValues(value, (inner) => fromPlain(inner, depth + 1));
}

function mapValues(container: object, map: (value: unknown) => unknown): unknown {
  return Array.isArray(container)
    ? container.map(map)
    : Object.fromEntries(Object.entries(container).map(([key, value]) => [key, map(value)]));
}
