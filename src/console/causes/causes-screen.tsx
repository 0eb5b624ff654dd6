import type { ReactNode } from 'react';
import { Screen } from '../controls/page';
import { useFilter } from '../dead-letters/filter';
import { QueueAndStatus } from '../dead-letters/filter-bar';
import { withQuery } from '../rest/paths';
import { RELAXED, usePages } from '../rest/queries';
import type { CauseItem, Page } from '../rest/types';
import { CauseTable } from './cause-table';

export function CausesScreen(): ReactNode {
  const [{ queue, status }] = useFilter();
  const pages = usePages<Page<CauseItem>>(withQuery('/api/causes', { queue, status }), RELAXED);
  return (
    <Screen
      title="Causes"
      about="The dead letters of one queue that failed in the same way, largest first."
    >
      <div className="filters">
        <QueueAndStatus />
      </div>
      <div className="card">
        <CauseTable pages={pages} status={status ?? 'open'} />
      </div>
    </Screen>
  );
}
