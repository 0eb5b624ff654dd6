import type { ReactNode } from 'react';
import { formatDuration } from '../../common/duration';
import { Badge } from '../controls/badge';
import { Callout } from '../controls/callout';
import { Opener } from '../controls/dialog';
import { Loaded } from '../controls/loaded';
import { Card, Empty, Screen } from '../controls/page';
import { Table } from '../controls/table';
import { ExchangesCard } from '../exchanges/exchanges-card';
import { useQueues } from '../rest/queries';
import { useMayChange } from '../shell/caller';
import { number } from '../wording/amounts';
import { QueueForm } from './queue-form';
import { QueueName } from './queue-name';

export function QueuesScreen(): ReactNode {
  const mayChange = useMayChange();
  const queues = useQueues();
  const isPartial = queues.data?.partial;
  return (
    <Screen title="Queues and exchanges" about="Those from the config file are changed there.">
      {isPartial && (
        <Callout tone="warn" title="Those made in the console or the API are not shown">
          PostgreSQL has them, and has not been reached since this instance started.
        </Callout>
      )}
      <Card
        title="Queues"
        actions={
          mayChange && (
            <Opener isPrimary words="New queue">
              {(close) => <QueueForm close={close} />}
            </Opener>
          )
        }
      >
        <Loaded query={queues}>
          {({ items }) => (
            <Table
              items={items}
              keyOf={({ name }) => name}
              empty={
                <Empty title={isPartial ? 'None in the config file' : 'No queues yet'}>
                  A queue keeps messages until they are delivered or received.
                </Empty>
              }
              columns={[
                { title: 'Queue', kind: 'main', cell: (queue) => <QueueName queue={queue} /> },
                { title: 'State', cell: ({ state }) => <Badge state={state} /> },
                { title: 'Ready', kind: 'number', cell: ({ ready }) => number(ready) },
                {
                  title: 'Time to live',
                  kind: 'number',
                  cell: ({ ttl }) => (ttl ? formatDuration(ttl) : 'no limit'),
                },
                {
                  title: 'Made in',
                  cell: ({ madeIn }) => (madeIn === 'config' ? 'config file' : 'console or API'),
                },
              ]}
            />
          )}
        </Loaded>
      </Card>
      <ExchangesCard />
    </Screen>
  );
}
