import { isObservable, lastValueFrom } from 'rxjs';
import { formatDuration } from '../../common/duration';
import { MAX_JSON_BYTES, parseJsonWithBigInts } from '../../message/content/json';
import { textOf } from '../../message/content/text';
import { contentOfMessage, type Message } from '../../message/message';
import { onTimeoutOrCancel } from '../../platform/concurrency/time';
import { describeError } from '../../policy/classify';
import { BadMessageError, HandlerError, TargetDownError } from '../../policy/errors';
import type { ChannelSubscribeOptions, MessageContext } from './types';

export type UserHandler = (payload: unknown, context: MessageContext) => unknown;

interface Options extends Pick<ChannelSubscribeOptions, 'deserializer'> {
  timeout: number;
}

/** Resolves if the handler has taken the message, and throws if not. */
export async function callHandler(
  handler: UserHandler,
  message: Message,
  abandoned: AbortSignal,
  { timeout, deserializer }: Options,
): Promise<void> {
  const payload = await payloadOf(message, deserializer);
  abandoned.throwIfAborted();

  const stopping = new AbortController();
  let fail: (error: Error) => void;
  const deadline = new Promise<never>((_, reject) => (fail = reject));
  const limit = onTimeoutOrCancel(timeout, abandoned, (hasTimedOut) => {
    if (!hasTimedOut) return stopping.abort(abandoned.reason);
    const problem = `The handler did not finish within ${formatDuration(timeout)}`;
    const error = new TargetDownError(problem, { mayBeMessage: true });
    fail(error);
    stopping.abort(error);
  });
  try {
    const returned = handler(payload, contextOf(message, stopping.signal));
    await Promise.race([deadline, completionOf(returned)]);
  } catch (error) {
    throw new HandlerError(error);
  } finally {
    limit.clear();
  }
}

async function payloadOf(
  message: Message,
  deserializer: Options['deserializer'],
): Promise<unknown> {
  if (!deserializer) return parseJsonWithBigInts(textOf(contentOfMessage(message), MAX_JSON_BYTES));
  try {
    return await deserializer(Buffer.from(message.body));
  } catch (error) {
    throw new BadMessageError(describeError(error));
  }
}

/** Copies, so that a handler cannot alter what goes into the dead letter. */
function contextOf(
  { id, body, properties, journey }: Message,
  signal: AbortSignal,
): MessageContext {
  const { headers, contentType, correlationId } = properties;
  return {
    id,
    attempt: journey.attempts.length + 1,
    headers: { ...headers },
    contentType,
    correlationId,
    body: Buffer.from(body),
    signal,
  };
}

/** Nest handlers also fail by returning a `Nack`, or an Observable that errors. */
async function completionOf(returned: unknown): Promise<void> {
  const value = await returned;
  if (isObservable(value)) await lastValueFrom(value, { defaultValue: undefined });

  // By name, since the host may have its own copy of golevelup.
  const nack = value as { constructor?: { name: string }; requeue?: boolean } | null | undefined;
  if (nack?.constructor?.name !== 'Nack') return;
  throw nack.requeue
    ? new Error('The handler returned Nack(true)')
    : new BadMessageError('The handler returned Nack');
}
