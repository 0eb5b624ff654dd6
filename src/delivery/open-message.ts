import { isSealed, type Keyring } from '../message/content/keyring';
import { expiryOf } from '../message/expiry';
import type { Message } from '../message/message';
import { classify } from '../policy/classify';
import type { Failure } from '../policy/failure';

/** The message as a target or a REST receiver is to get it, or the reason why neither may. */
export function openMessage(message: Message, keyring: Keyring): Message | Failure {
  const expiry = expiryOf(message);
  if (expiry || !isSealed(message.body)) return expiry ?? message;
  try {
    return { ...message, body: keyring.open(message.body) };
  } catch (error) {
    return classify(error);
  }
}
