import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { faultOf } from '../causes/fault';
import { DownloadButton } from '../controls/download';
import { Screen } from '../controls/page';
import { call } from '../rest/client';
import { withQuery } from '../rest/paths';
import type { CauseItem, Page } from '../rest/types';
import { useFilter, type ListFilter } from './filter';
import { FilterBar } from './filter-bar';
import { List } from './list';

export function ListScreen(): ReactNode {
  const [filter] = useFilter();
  const { cause } = filter;
  const known = useCause(filter);
  const path = withQuery('/api/dead-letters', filter);
  return (
    <Screen
      title={cause ? (known?.summary ?? 'Dead letters of one cause') : 'Dead letters'}
      about={
        cause
          ? [known?.queue, faultOf(cause)].filter(Boolean).join(' · ')
          : 'Messages that were given up on, newest first.'
      }
      trail={cause ? [['Causes', '/causes']] : undefined}
      actions={
        <DownloadButton
          words="Export"
          name="dead-letters.jsonl"
          path={withQuery('/api/dead-letters/export', filter)}
        />
      }
    >
      <FilterBar />
      <List key={path} {...{ path, filter }} />
    </Screen>
  );
}

function useCause({ cause, status }: ListFilter): CauseItem | undefined {
  const path = withQuery('/api/causes', { status, cause });
  return useQuery({
    queryKey: [path],
    queryFn: () => call<Page<CauseItem>>('GET', path),
    enabled: cause !== undefined,
  }).data?.items.find(({ id }) => id === cause);
}
