import type { ReactNode } from 'react';
import type { Job } from '../rest/types';

export function Progress({
  job: { id, total, processed, succeeded, failed },
}: {
  job: Job;
}): ReactNode {
  const width = (count: number): { width: string } => ({
    width: `${(100 * Math.max(0, count)) / (total || 1)}%`,
  });
  return (
    <div
      className="progress"
      role="progressbar"
      aria-label={`Job ${id}`}
      aria-valuemax={total}
      aria-valuenow={processed}
    >
      <span className="good" style={width(succeeded)} />
      <span className="bad" style={width(failed)} />
      <span className="accent" style={width(processed - succeeded - failed)} />
    </div>
  );
}
