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

/** These are ours. A producer's own, or another queue's, must not be taken for them. */
const OWN_HEADER = /^x-dlc(-|$)/;

// Fields are named one by one below: a flood of dead letters goes through here, and spreading an
// object that amqplib has decoded takes ten times as long.

/** The properties that a copy may carry, with the given headers. */
export function carriedProperties(
  from: Properties,
  messageId: string | undefined,
  headers: Headers,
): Properties {
  const { contentType, contentEncoding, priority, correlationId, replyTo, timestamp, type, appId } =
    from;
  return {
    contentType,
    contentEncoding,
    headers,
    priority,
    correlationId,
    replyTo,
    messageId,
    timestamp,
    type,
    appId,
  };
}

/** The properties that are only kept on record. */
export function withheldProperties({
  userId,
  expiration,
  deliveryMode,
  messageId,
  headers,
}: Properties): Properties {
  return {
    userId,
    expiration,
    deliveryMode,
    messageId,
    headers: pickHeaders(headers, (name) => BROKER_HEADER.test(name)),
  };
}

export function carriedHeaders(headers: Headers | undefined): Headers {
  return pickHeaders(headers, (name) => !BROKER_HEADER.test(name) && !OWN_HEADER.test(name));
}

export function withoutOwnHeaders(headers: Headers | undefined): Headers {
  return pickHeaders(headers, (name) => !OWN_HEADER.test(name));
}

export function pickHeaders(
  headers: Headers | undefined,
  isWanted: (name: string) => boolean,
): Headers {
  const picked: Headers = {};
  for (const name in headers) if (isWanted(name)) setField(picked, name, headers[name]);
  return picked;
}

/** A header may be named `__proto__`. */
function setField(target: Headers, name: string, value: unknown): void {
  if (name !== '__proto__') target[name] = value;
  else Object.defineProperty(target, name, { value, enumerable: true });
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
  if (Array.isArray(container)) return container.map(map);
  const mapped: Headers = {};
  for (const name in container) {
    const value = (container as Headers)[name];
    if (value !== undefined) setField(mapped, name, map(value));
  }
  return mapped;
}
