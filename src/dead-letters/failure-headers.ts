import { pickHeaders, type Headers } from '../broker/properties';
import type { DeadLetterReason } from '../policy/failure';

/** What the broker, or somebody else's consumer, wrote on a message as it gave up on it. */
export interface ForeignFailure {
  queue?: string;
  exchange?: string;
  routingKey?: string;
  reason: DeadLetterReason;
  error: string;
  at?: Date;
}

type Reader = (headers: Headers, deadLetterQueue: string) => ForeignFailure | undefined;

const DEATHS = new Map<string | undefined, [DeadLetterReason, string]>([
  ['rejected', ['rejected', 'rejected: a consumer refused it']],
  ['expired', ['expired', 'expired: its time to live ran out']],
  ['maxlen', ['overflow', 'maxlen: the queue was full']],
  ['delivery_limit', ['exhausted', 'delivery_limit: it was delivered too many times']],
]);

const broker: Reader = (headers) => {
  const deaths = (Array.isArray(headers['x-death']) ? headers['x-death'] : []).map(tableOf);
  // Newest first. An expiry on top of another death is only the end of somebody's retry wait.
  const death = deaths.find(({ reason }) => textOf(reason) !== 'expired') ?? deaths[0] ?? {};
  const summary = (part: string): string | undefined =>
    textOf(death[part]) ??
    textOf(headers[`x-last-death-${part}`]) ??
    textOf(headers[`x-first-death-${part}`]);
  const queue = summary('queue');
  if (!queue) return undefined;
  const [reason, error] = DEATHS.get(summary('reason')) ?? ['unknown', 'The broker gave no reason'];
  const seconds = tableOf(death.time).value;
  const routingKeys = death['routing-keys'];
  return {
    queue,
    reason,
    error,
    exchange: summary('exchange'),
    routingKey: Array.isArray(routingKeys) ? textOf(routingKeys[0]) : undefined,
    at: typeof seconds === 'number' ? new Date(seconds * 1000) : undefined,
  };
};

const spring: Reader = (headers) => {
  const exchange = textOf(headers['x-original-exchange']);
  const routingKey = textOf(headers['x-original-routingKey']);
  const error = errorOf(
    undefined,
    headers['x-exception-message'],
    headers['x-exception-stacktrace'],
  );
  if (routingKey === undefined && !error) return undefined;
  // Spring does not name the queue. Only on the default exchange does the routing key do so.
  return rejected(error, { queue: exchange ? undefined : routingKey, exchange, routingKey });
};

const massTransit: Reader = (headers, deadLetterQueue) => {
  const reason = textOf(headers['MT-Reason']);
  const error = errorOf(
    headers['MT-Fault-ExceptionType'],
    headers['MT-Fault-Message'],
    headers['MT-Fault-StackTrace'],
  );
  const address = textOf(headers['MT-Fault-InputAddress']);
  if (!reason && !error && !address) return undefined;
  const queue =
    address?.split('?', 1)[0]?.split('/').at(-1) ||
    /^(.+)_(?:error|skipped)$/.exec(deadLetterQueue)?.[1];
  return rejected(error || reason, { queue });
};

const nServiceBus: Reader = (headers) => {
  const queue = textOf(headers['NServiceBus.FailedQ']);
  const info = (part: string): unknown => headers[`NServiceBus.ExceptionInfo.${part}`];
  const error = errorOf(info('ExceptionType'), info('Message'), info('StackTrace'));
  return queue || error ? rejected(error, { queue }) : undefined;
};

const rascal: Reader = (headers) => {
  const table = tableOf(headers.rascal);
  const error = textOf(table.error) ?? textOf(tableOf(table.error).message);
  const queue = textOf(table.originalQueue);
  if (!queue && !error) return undefined;
  return rejected(error, {
    queue,
    exchange: textOf(table.originalExchange),
    routingKey: textOf(table.originalRoutingKey),
  });
};

/** A consumer's own account is preferred, and the broker's fills its gaps. */
export function readFailureHeaders(headers: Headers, deadLetterQueue: string): ForeignFailure {
  const death = broker(headers, deadLetterQueue);
  for (const read of [massTransit, nServiceBus, rascal, spring]) {
    const failure = read(headers, deadLetterQueue);
    if (!failure) continue;
    if (death?.reason !== 'expired') failure.queue ??= death?.queue;
    return failure;
  }
  return death ?? { reason: 'unknown', error: 'No header says why it failed' };
}

const FAILURE_HEADER =
  /^(x-exception-|x-original-|MT-Reason$|MT-Fault-|NServiceBus\.(FailedQ$|ExceptionInfo\.|TimeOfFailure$)|rascal$)/;

/** On a replay, they would be taken for the account of its next failure. */
export function withoutFailureHeaders(headers: Headers | undefined): Headers {
  return pickHeaders(headers, (name) => !FAILURE_HEADER.test(name));
}

function rejected(
  error: string | undefined,
  { queue, exchange, routingKey }: Partial<ForeignFailure>,
): ForeignFailure {
  return {
    queue,
    exchange,
    routingKey,
    reason: 'rejected',
    error: error || 'Its consumer gave no reason',
  };
}

function errorOf(type: unknown, message: unknown, stackTrace: unknown): string {
  const headline = [textOf(type), textOf(message)].filter(Boolean).join(': ');
  return [headline, textOf(stackTrace)].filter(Boolean).join('\n');
}

function textOf(value: unknown): string | undefined {
  if (Buffer.isBuffer(value)) return value.toString();
  return typeof value === 'string' ? value : undefined;
}

function tableOf(value: unknown): Headers {
  return typeof value === 'object' && value !== null ? (value as Headers) : {};
}
