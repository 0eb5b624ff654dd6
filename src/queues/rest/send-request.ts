import { randomUUID } from 'node:crypto';
import { PayloadTooLargeException } from '@nestjs/common';
import type { QueuePlan } from '../../catalogue/queue-plan';
import type { Draft, Sender } from '../../catalogue/sender';
import { SECOND } from '../../common/duration';
import { isSealed } from '../../message/content/keyring';
import { GROUP_HEADER } from '../../message/group';
import { carriedHeaders } from '../../message/properties';
import { NotPublishedError } from '../../platform/broker/publisher';
import { BadMessageError, TargetDownError } from '../../policy/errors';
import { MAX_MESSAGE_BYTES, type SendRequest, type SendResult } from '../api';
import { propertiesWith } from './sent-headers';

const CONFIRM_TIMEOUT = 15 * SECOND;

/** Gives each queue a copy of each message, under the same id. */
export async function sendRequested(
  sender: Sender,
  queues: QueuePlan[],
  { messages }: SendRequest,
): Promise<SendResult> {
  const drafts = messages.map(draftOf);
  try {
    await sender.sendToEach(queues, drafts, CONFIRM_TIMEOUT);
  } catch (error) {
    throw error instanceof NotPublishedError ? new TargetDownError(error.message) : error;
  }
  return { messages: drafts.map(({ id }) => ({ id })) };
}

function draftOf({
  id = randomUUID(),
  groupId,
  contentType,
  delay,
  ttl,
  ...sent
}: SendRequest['messages'][number]): Draft {
  const body = Buffer.from(sent.body, sent.encoding);
  if (body.length > MAX_MESSAGE_BYTES) {
    throw new PayloadTooLargeException(
      `A message is larger than the limit of ${MAX_MESSAGE_BYTES} bytes`,
    );
  }
  if (isSealed(body))
    throw new BadMessageError('body: it begins as an encrypted body does; send it decrypted');
  const own = sent.headers && carriedHeaders(sent.headers);
  const headers = groupId === undefined ? own : { ...own, [GROUP_HEADER]: groupId };
  return {
    id,
    body,
    delay,
    ttl,
    properties: { messageId: id, contentType, ...(headers && propertiesWith(headers)) },
  };
}
