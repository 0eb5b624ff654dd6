import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { CauseTable } from '../causes/cause-table';
import { Loaded } from '../controls/loaded';
import { Callout, Card, Screen } from '../controls/page';
import { JobTable } from '../jobs/job-table';
import { isTroubled, QueueTrouble } from '../queues/queue-trouble';
import { LIVE, useHealth, usePages, useQueues, useRead } from '../rest/queries';
import type { CauseItem, Job, Page, Queue } from '../rest/types';
import { counted } from '../wording/amounts';
import { DepthTable } from './depth-table';
import { FirstSteps } from './first-steps';

const TOP_CAUSES = 5;

export function OverviewScreen(): ReactNode {
  const queues = useQueues();
  const causes = usePages<Page<CauseItem>>(`/api/causes?limit=${TOP_CAUSES}`, LIVE);
  const jobs = useRead<Page<Job>>('/api/jobs?limit=20', LIVE).data;
  const unfinished =
    jobs?.items.filter(({ state }) => state === 'running' || state === 'paused') ?? [];
  const isUnused = causes.data?.total === 0 && jobs?.total === 0;

  return (
    <Screen title="Overview">
      <Loaded query={queues}>
        {({ items }) => (
          <>
            <Verdict queues={items} causes={causes.data?.total} />
            {isUnused && <FirstSteps />}
            {items.length > 0 && (
              <Card title="Queues">
                <DepthTable queues={items} readAt={queues.dataUpdatedAt} />
              </Card>
            )}
          </>
        )}
      </Loaded>
      {causes.data?.total !== 0 && (
        <Card title="Largest causes" actions={<Link href="/causes">All causes</Link>}>
          <CauseTable pages={causes} status="open" />
        </Card>
      )}
      {unfinished.length > 0 && (
        <Card title="Jobs under way">
          <JobTable items={unfinished} />
        </Card>
      )}
    </Screen>
  );
}

/** Is anything wrong, since when, and whose fault is it? */
function Verdict({ queues, causes }: { queues: Queue[]; causes?: number }): ReactNode {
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
