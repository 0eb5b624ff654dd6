import type { ReactNode } from 'react';
import { counted } from '../../common/text';
import { ActionButton, ConfirmButton } from '../controls/actions';
import { ApiError, call } from '../rest/client';
import { queuePath } from '../rest/paths';
import type { GivenUp, TriedNow } from '../rest/types';

const OUTCOMES: Record<GivenUp['outcome'], string> = {
  'dead-letter': 'becomes a dead letter',
  dropped: 'is dropped, as its producer asked for no dead letter',
  delivered: 'was delivered by a try that was under way, so it is no dead letter',
  pending: 'is being tried. It becomes a dead letter unless that try delivers it',
};

interface TryNowProps {
  queue: string;
  /** Every held message of the queue, if left out. */
  messageId?: string;
  words?: string;
}

export function TryNowButton({ queue, messageId, words = 'Try now' }: TryNowProps): ReactNode {
  async function act(): Promise<string> {
    const path = `${queuePath(queue)}/held/try-now`;
    const { messages, partial } = await call<TriedNow>('POST', path, { messageId });
    const ended =
      messages > 0 ? `Ended the wait of ${counted(messages, 'held message')}` : 'Ended the wait';
    return partial ? `${ended}. Some instances could not be asked` : ended;
  }
  return <ActionButton words={words} act={act} />;
}

export function GiveUpButton({
  queue,
  messageId,
}: {
  queue: string;
  messageId: string;
}): ReactNode {
  async function act(): Promise<string> {
    try {
      const path = `${queuePath(queue)}/held/dead-letter`;
      const { outcome } = await call<GivenUp>('POST', path, { messageId });
      return `${messageId} ${OUTCOMES[outcome]}`;
    } catch (error) {
      // Its row is about to go and will take the dialog with it, so this is said in a notice.
      if (error instanceof ApiError && error.status === 404) return error.message;
      throw error;
    }
  }
  return (
    <ConfirmButton words="Give up" title="Give up on this message?" act={act}>
      <code>{messageId}</code> becomes a dead letter, which you can repair and replay. If a try is
      under way, it may still deliver the message.
    </ConfirmButton>
  );
}
