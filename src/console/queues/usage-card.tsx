import type { ReactNode } from 'react';
import { useSearchParams } from 'wouter';
import { formatDuration } from '../../common/duration';
import { Facts } from '../controls/facts';
import { Choice } from '../controls/fields';
import { Loaded } from '../controls/loaded';
import { Card } from '../controls/page';
import { UsageChart } from '../graphs/usage-chart';
import { queuePath, withQuery } from '../rest/paths';
import { RELAXED, useRead } from '../rest/queries';
import type { Stats } from '../rest/types';
import { bytes, number } from '../wording/amounts';

const RANGES = [
  ['1h', 'Hour'],
  ['1d', 'Day'],
  ['30d', 'Month'],
] as const;

export function UsageCard({ name }: { name: string }): ReactNode {
  const [search, setSearch] = useSearchParams();
  const range = search.get('range') ?? '1h';
  const stats = useRead<Stats>(withQuery(`${queuePath(name)}/stats`, { range }), RELAXED);
  return (
    <Card
      title="Usage"
      actions={
        <>
          {stats.data && (
            <span className="quiet">
              Messages per {formatDuration(stats.data.step)}; the last is not over yet
            </span>
          )}
          <Choice<string>
            label="Range"
            options={RANGES}
            value={range}
            onChange={(range) => setSearch({ range }, { replace: true })}
          />
        </>
      }
    >
      <Loaded query={stats}>
        {({ totals, series }) => (
          <div className="usage">
            <Facts
              look="figures"
              facts={{
                Sent: number(totals.sent),
                Received: number(totals.received),
                Delivered: number(totals.acked),
                Retried: number(totals.retried),
                'Dead-lettered': number(totals.deadLettered),
                Repeats: totals.repeats > 0 && number(totals.repeats),
                Dropped: totals.dropped > 0 && number(totals.dropped),
                Volume: bytes(totals.bytes),
              }}
            />
            <UsageChart series={series} />
          </div>
        )}
      </Loaded>
    </Card>
  );
}
