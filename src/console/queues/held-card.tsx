import type { ReactNode } from 'react';
import { ConfirmButton } from '../controls/actions';
import { Card, Empty } from '../controls/page';
import { PagedTable } from '../controls/table';
import { Relative } from '../controls/time';
import { call } from '../rest/client';
import { queuePath } from '../rest/paths';
import { LIVE, usePages } from '../rest/queries';
import type { HeldMessage, Page } from '../rest/types';
import { useMayChange } from '../shell/caller';

export function HeldCard({ name }: { name: string }): ReactNode {
  const path = queuePath(name);
  const mayChange = useMayChange();
  return (
    <Card title="Held by this instance">
      <div className="bounded" tabIndex={0}>
        <PagedTable
          pages={usePages<Page<HeldMessage>>(`${path}/held`, LIVE)}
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
                  <code>{messageId}</code> becomes a dead letter, which you can repair and replay.
                </ConfirmButton>
              ),
            },
          ]}
        />
      </div>
    </Card>
  );
}
