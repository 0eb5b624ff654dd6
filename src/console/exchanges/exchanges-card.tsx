import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { ConfirmButton } from '../controls/actions';
import { Opener } from '../controls/dialog';
import { Loaded } from '../controls/loaded';
import { Card, Empty } from '../controls/page';
import { Table } from '../controls/table';
import { call } from '../rest/client';
import { exchangePath, withQuery } from '../rest/paths';
import { useExchanges, useQueues } from '../rest/queries';
import type { Exchange } from '../rest/types';
import { useMayChange } from '../shell/caller';
import { ExchangeForm } from './exchange-form';

export function ExchangesCard(): ReactNode {
  const mayChange = useMayChange();
  const isPartial = useQueues().data?.partial;
  return (
    <Card
      title="Exchanges"
      actions={
        mayChange && (
          <Opener words="New exchange">{(close) => <ExchangeForm close={close} />}</Opener>
        )
      }
    >
      <Loaded query={useExchanges()}>
        {({ items }) => (
          <Table
            items={items}
            keyOf={({ name }) => name}
            empty={
              <Empty title={isPartial ? 'None in the config file' : 'No exchanges yet'}>
                An exchange gives each of its queues a copy of every message.
              </Empty>
            }
            columns={[
              {
                title: 'Exchange',
                kind: 'main',
                cell: ({ name, queues }) => (
                  <>
                    <strong>{name}</strong>
                    <small>
                      {queues.length > 0 ? `To ${queues.join(', ')}` : 'No queue is bound'}
                    </small>
                  </>
                ),
              },
              mayChange && {
                title: 'Actions',
                kind: 'control',
                cell: (exchange) => <Actions exchange={exchange} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Actions({ exchange }: { exchange: Exchange }): ReactNode {
  const { name, madeIn } = exchange;
  return (
    <div className="row unbroken">
      {madeIn === 'api' && (
        <>
          <Opener words="Bind queues">
            {(close) => <ExchangeForm {...{ exchange, close }} />}
          </Opener>
          <ConfirmButton
            words="Delete"
            title={`Delete ${name}?`}
            act={() => call('DELETE', exchangePath(name)).then(() => `Deleted ${name}`)}
          >
            Its queues and their messages stay.
          </ConfirmButton>
        </>
      )}
      <Link className="button" href={withQuery('/send', { exchange: name })}>
        Send to it
      </Link>
    </div>
  );
}
