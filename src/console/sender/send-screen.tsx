import type { ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { Callout } from '../controls/callout';
import { Loaded } from '../controls/loaded';
import { Screen } from '../controls/page';
import { exchangePath, queuePage, queuePath } from '../rest/paths';
import { useExchanges, useQueues } from '../rest/queries';
import { useMayChange } from '../shell/caller';
import { SendForm, type Recipient } from './send-form';

export function SendScreen(): ReactNode {
  const [search] = useSearchParams();
  const queues = useQueues();
  const exchanges = useExchanges().data?.items ?? [];
  const mayChange = useMayChange();
  const [queue, exchange] = [search.get('queue'), search.get('exchange')];
  const initial = exchange ? exchangePath(exchange) : queue ? queuePath(queue) : '';

  return (
    <Screen title="Send a message" about="It is stored durably before the service answers.">
      {mayChange ? (
        <Loaded query={queues}>
          {({ items }) => {
            const recipients: Recipient[] = [
              ...items.map(({ name, fifo }) => ({
                name,
                fifo,
                path: queuePath(name),
                page: queuePage(name),
              })),
              ...exchanges.map(({ name }) => ({
                name: `${name} (exchange)`,
                fifo: false,
                path: exchangePath(name),
                page: '/queues',
              })),
            ];
            return <SendForm key={initial} {...{ recipients, initial }} />;
          }}
        </Loaded>
      ) : (
        <Callout tone="plain" title="Sending needs an operator’s token" />
      )}
    </Screen>
  );
}
