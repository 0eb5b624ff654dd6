import type { ReactNode } from 'react';
import { counted } from '../../common/text';
import { Callout } from '../controls/callout';
import { isTroubled, QueueTrouble } from '../queues/queue-trouble';
import { useHealth } from '../rest/queries';
import type { Queue } from '../rest/types';

/** Is anything wrong, since when, and whose fault is it? */
export function Verdict({ queues, causes }: { queues: Queue[]; causes?: number }): ReactNode {
  const { data, error } = useHealth();
  if (!data || error) return null;
  const {
    broker,
    database,
    queues: { collectors },
  } = data.details;
  // Every queue is disconnected then, and the outage above says why.
  if (broker.status === 'down') return null;
  const troubled = queues.filter(isTroubled);
  const stuck = Object.entries(collectors).filter(([, { state }]) => state === 'disconnected');
  const isFlowing =
    troubled.length + stuck.length === 0 && database.status === 'up' && !broker.alarm;

  return (
    <div className="stack">
      {troubled.map((queue) => (
        <QueueTrouble key={queue.name} queue={queue} isLinked />
      ))}
      {stuck.map(([name, { reason }]) => (
        <Callout key={name} tone="bad" title={`Dead letters are not being collected from ${name}`}>
          <code className="reason">{reason}</code>
        </Callout>
      ))}
      {isFlowing && causes === 0 && (
        <Callout tone="good" title="All is well">
          RabbitMQ and PostgreSQL are up, no queue is holding, and no dead letter is open.
        </Callout>
      )}
      {isFlowing && !!causes && (
        <Callout tone="accent" title="Messages are flowing, but some were given up on">
          RabbitMQ and PostgreSQL are up and no queue is holding. Open dead letters have{' '}
          {counted(causes, 'cause')}.
        </Callout>
      )}
    </div>
  );
}
