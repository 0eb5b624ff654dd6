import { useQuery } from '@tanstack/react-query';
import { useEffect, type ReactNode } from 'react';
import { counted } from '../../common/text';
import { ActionButton } from '../controls/actions';
import { announce } from '../controls/notice';
import { ApiError, call } from '../rest/client';
import { jobPath } from '../rest/paths';
import { LIVE, refreshAll } from '../rest/queries';
import type { Job } from '../rest/types';
import { number } from '../wording/amounts';
import { useStartJob } from './start-job';

/** Of a discard or a restore. */
export function announceOutcome(job: Job): void {
  const isDiscard = job.action === 'discard';
  announce(<Outcome key={job.id} started={job} />, {
    isLasting: isDiscard || job.finishedAt === null,
    action: isDiscard && job.total > 0 && <UndoButton key={job.id} job={job} />,
  });
}

/** Follows a job that outlasts its request, and has the page read again when it ends. */
function Outcome({ started }: { started: Job }): ReactNode {
  const { data: job } = useQuery({
    queryKey: [jobPath(started.id), 'outcome'],
    queryFn: () => call<Job>('GET', jobPath(started.id)),
    initialData: started,
    enabled: ({ state }) => state.data?.finishedAt === null,
    refetchInterval: LIVE / 2,
  });
  const hasEndedSince = job.finishedAt !== started.finishedAt;
  useEffect(() => {
    if (hasEndedSince) refreshAll();
  }, [hasEndedSince]);

  const done = job.action === 'discard' ? 'Discarded' : 'Restored';
  const soFar = job.finishedAt === null ? ` of ${number(job.total)} so far` : '';
  return `${done} ${counted(job.succeeded, 'dead letter')}${soFar}`;
}

export function UndoButton({ job }: { job: Job }): ReactNode {
  const startJob = useStartJob();
  async function act(): Promise<undefined> {
    // Cancel the discard first, or it would go on during the restore. If it is done, the cancel
    // just fails.
    if (job.finishedAt === null)
      await call('POST', `${jobPath(job.id)}/cancel`).catch(ignoreConflict);
    announceOutcome(await startJob({ action: 'restore', filter: { job: job.id } }));
  }
  return <ActionButton words="Undo" act={act} />;
}

function ignoreConflict(error: unknown): void {
  if (!(error instanceof ApiError && error.status === 409)) throw error;
}
