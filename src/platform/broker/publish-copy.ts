import {
  copyAsItCame,
  packedCopy,
  plainCopy,
  type Copyable,
  type Outgoing,
} from '../../message/copies';
import type { Address } from './layout';
import { NotPublishedError, type Publisher } from './publisher';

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

/** For a consumer that is not ours. Our mark is left off if the headers have no room for it. */
export function sendAsItCame(send: Send, message: Copyable): Promise<void> {
  return sendFitting(send, copyAsItCame(message, true), () => copyAsItCame(message, false));
}

async function sendFitting(send: Send, copy: Outgoing, smaller: () => Outgoing): Promise<void> {
  try {
    await send(copy);
  } catch (error) {
    if (!(error instanceof NotPublishedError && error.kind === 'unencodable')) throw error;
    await send(smaller());
  }
}
