import type { ReactNode } from 'react';
import { ConfirmButton } from '../controls/actions';
import { Loaded } from '../controls/loaded';
import { Card, Empty } from '../controls/page';
import { Table } from '../controls/table';
import { Relative } from '../controls/time';
import { call } from '../rest/client';
import { queuePath } from '../rest/paths';
import { LIVE, useRead } from '../rest/queries';
import type { HeldMessage, Page } from '../rest/types';
import { useMayChange } from '../shell/caller';
import { number } from '../wording/amounts';

/** The service's order changes with every probe, which would move a button from under the pointer. */
function byArrival(one: HeldMessage, other: HeldMessage): number {
  return (
    one.receivedAt.localeCompare(other.receivedAt) || one.messageId.localeCompare(other.messageId)
  );
}

export function HeldCard({ name }: { name: string }): ReactNode {
  const path = queuePath(name);
  const mayChange = useMayChange();
  const held = useRead<Page<HeldMessage>>(`${path}/held`, LIVE);
  return (
    <Card
      title="Held by this instance"
      actions={held.data && <span className="quiet">{number(held.data.total)} tried so far</span>}
    >
      <div className="bounded" tabIndex={0}>
        <Loaded query={held}>
          {({ items }) => (
            <Table
              items={[...items].sort(byArrival)}
              keyOf={({ messageId, receivedAt }) => messageId + receivedAt}
              empty={<Empty title="None at this moment" />}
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
                { title: 'Received', cell: ({ receivedAt }) => <Relative at={receivedAt} /> },
                mayChange && {
                  title: 'Actions',
                  kind: 'control',
                  cell: ({ messageId }) => (
                    <ConfirmButton
                      words="Give up"
                      title="Give up on this message?"
                      act={() =>
                        call('POST', `${path}/held/dead-letter`, { messageId }).then(
                          () => `${messageId} becomes a dead letter`,
                        )
                      }
                    >
                      <code>{messageId}</code> becomes a dead letter, which you can repair and
                      replay.
                    </ConfirmButton>
                  ),
                },
              ]}
            />
          )}
        </Loaded>
      </div>
    </Card>
  );
}
