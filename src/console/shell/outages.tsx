import type { ReactNode } from 'react';
import { Callout } from '../controls/callout';
import { Relative, Since } from '../controls/time';
import { useHealth } from '../rest/queries';

/** Shown on every page, since it explains whatever else fails there. */
export function Outages(): ReactNode {
  const { data, error, dataUpdatedAt } = useHealth();
  const { broker, database } = error ? {} : (data?.details ?? {});
  return (
    <div role="alert" className="stack">
      {error && (
        <Callout tone="bad" title="The service does not answer">
          The console keeps trying.{' '}
          {data && (
            <span aria-live="off">
              What you see was read <Relative at={new Date(dataUpdatedAt).toISOString()} />.
            </span>
          )}
        </Callout>
      )}
      {broker?.status === 'down' && (
        <Callout tone="bad" title="RabbitMQ is down">
          <Since at={broker.since} />
          Nothing is delivered, sent or replayed until it is back. Dead letters can still be read.
          <code className="reason">{broker.message}</code>
        </Callout>
      )}
      {broker?.alarm && (
        <Callout tone="warn" title="RabbitMQ has an alarm, and blocks publishers">
          <code className="reason">{broker.alarm}</code>
        </Callout>
      )}
      {database?.status === 'down' && (
        <Callout tone="bad" title="PostgreSQL is down">
          <Since at={database.since} />
          Messages that need it wait in the broker, as do new dead letters.
          <code className="reason">{database.message}</code>
        </Callout>
      )}
    </div>
  );
}
