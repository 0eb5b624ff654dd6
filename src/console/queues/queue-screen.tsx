import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Badge } from '../controls/badge';
import { Facts } from '../controls/facts';
import { Loaded } from '../controls/loaded';
import { Screen } from '../controls/page';
import { queuePath, withQuery } from '../rest/client';
import { LIVE, useRead } from '../rest/queries';
import type { Queue } from '../rest/types';
import { useMayChange } from '../shell/caller';
import { number } from '../wording/amounts';
import { QueueActions } from './queue-actions';
import { describeQueue, depthsOf } from './queue-summary';
import { QueueTrouble } from './queue-trouble';
import { SettingsCard } from './settings-card';
import { UsageCard } from './usage-card';
import { DelayedCard, GroupsCard, HeldCard } from './waiting-cards';

export function QueueScreen({ name }: { name: string }): ReactNode {
  const path = `/api${queuePath(name)}`;
  const query = useRead<Queue>(path, LIVE);
  const { data } = query;
  const mayChange = useMayChange();
  return (
    <Screen
      title={name}
      about={data && describeQueue(data)}
      badge={data && <Badge state={data.state} />}
      trail={[['Queues', '/queues']]}
      actions={mayChange && data && <QueueActions queue={data} path={path} />}
    >
      <Loaded query={query}>
        {(queue) => (
          <>
            <QueueTrouble queue={queue} />
            <Depths queue={queue} />
            {!!queue.waitingGroups && <GroupsCard path={path} />}
            <UsageCard path={path} />
            {queue.state === 'holding' && <HeldCard path={path} />}
            {!!queue.delayed && <DelayedCard path={path} />}
            <SettingsCard queue={queue} />
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function Depths({ queue }: { queue: Queue }): ReactNode {
  const { name, deadLetters, fifo, waitingGroups } = queue;
  const depths = Object.entries(depthsOf(queue)).map(
    ([title, count]) => [title, number(count)] as const,
  );
  return (
    <div className="card">
      <Facts
        look="figures"
        facts={{
          ...Object.fromEntries(depths),
          'Waiting groups': fifo && number(waitingGroups),
          'Dead letters': deadLetters ? (
            <Link className="alarming" href={withQuery('/causes', { queue: name })}>
              {number(deadLetters)}
            </Link>
          ) : (
            number(deadLetters)
          ),
        }}
      />
    </div>
  );
}
