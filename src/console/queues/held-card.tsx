import { useState, type ReactNode } from 'react';
import { counted } from '../../common/text';
import { Loaded } from '../controls/loaded';
import { Card, Empty } from '../controls/page';
import { More, Table } from '../controls/table';
import { Relative } from '../controls/time';
import { queuePath } from '../rest/paths';
import { LIVE, usePages } from '../rest/queries';
import type { HeldMessage, HeldPage, Queue } from '../rest/types';
import { useMayChange } from '../shell/caller';
import { number } from '../wording/amounts';
import { GiveUpButton, TryNowButton } from './held-actions';
import { HeldMessageCard, NextTry } from './held-message';

const PAGE_SIZE = 50;

export function HeldCard({ queue: { name, state, held, target } }: { queue: Queue }): ReactNode {
  // Once shown it stays, so that the page does not jump when the count touches zero.
  const [isShown, setShown] = useState(false);
  if (!isShown && target && (state === 'holding' || !!held)) setShown(true);
  return isShown && <HeldList queue={name} isHolding={state === 'holding'} />;
}

function HeldList({ queue, isHolding }: { queue: string; isHolding: boolean }): ReactNode {
  const mayChange = useMayChange();
  const pages = usePages<HeldPage>(`${queuePath(queue)}/held?limit=${PAGE_SIZE}`, LIVE);
  const { items = [], total = 0, partial } = pages.data ?? {};
  const [openedId, open] = useState<string>();
  return (
    <>
      <Card
        title="Held messages"
        actions={
          total > 0 && (
            <>
              <span className="quiet">{counted(total, 'message')}, longest held first</span>
              {mayChange && <TryNowButton queue={queue} words="Try all now" />}
            </>
          )
        }
      >
        {partial && (
          <p className="unread">Other instances cannot be asked just now, so there may be more.</p>
        )}
        <Loaded query={pages}>
          {() => (
            <div className="bounded held" tabIndex={0}>
              <Table
                items={withKeys(items)}
                keyOf={({ key }) => key}
                empty={<Empty title={partial ? 'None on this instance' : 'None is held now'} />}
                columns={[
                  {
                    title: 'Message',
                    kind: 'main',
                    cell: ({ messageId, error }) => (
                      <>
                        <code>{messageId}</code>
                        <small>{error}</small>
                      </>
                    ),
                  },
                  { title: 'First held', cell: ({ heldSince }) => <Relative at={heldSince} /> },
                  { title: 'Tries', kind: 'number', cell: ({ tries }) => number(tries) },
                  { title: 'Next try', cell: ({ nextTryAt }) => <NextTry at={nextTryAt} /> },
                  {
                    title: 'Actions',
                    kind: 'control',
                    cell: ({ messageId }) => (
                      <div className="row">
                        <button onClick={() => open(messageId)}>Read</button>
                        {mayChange && <GiveUpButton {...{ queue, messageId }} />}
                      </div>
                    ),
                  },
                ]}
              />
            </div>
          )}
        </Loaded>
        <More pages={pages} />
        {isHolding && (
          <p className="more quiet">
            These have been tried. In an outage most messages wait untried, and count as in flight
            or ready.
          </p>
        )}
      </Card>
      {openedId !== undefined && (
        <HeldMessageCard
          key={openedId}
          queue={queue}
          messageId={openedId}
          listed={items.find(({ messageId }) => messageId === openedId)}
          close={() => open(undefined)}
        />
      )}
    </>
  );
}

/** Two messages may have one id, and each needs a row. */
function withKeys(messages: HeldMessage[]): (HeldMessage & { key: string })[] {
  const seen = new Map<string, number>();
  return messages.map((message) => {
    const repeats = seen.get(message.messageId) ?? 0;
    seen.set(message.messageId, repeats + 1);
    return { ...message, key: `${repeats} ${message.messageId}` };
  });
}
