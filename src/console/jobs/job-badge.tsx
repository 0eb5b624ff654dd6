import type { ReactNode } from 'react';
import { Badge } from '../controls/badge';
import type { Job } from '../rest/types';
import { number } from '../wording/amounts';

/** A job is `done` when it has nothing left to do, which is good news only if nothing failed. */
export function JobBadge({ job: { state, failed, total } }: { job: Job }): ReactNode {
  if (state !== 'done' || failed === 0) return <Badge state={state} />;
  return failed === total ? (
    <span className="badge bad">all failed</span>
  ) : (
    <span className="badge warn">done, {number(failed)} failed</span>
  );
}
