import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { ActionButton, ConfirmButton } from '../controls/actions';
import { Badge } from '../controls/badge';
import { Callout } from '../controls/callout';
import { Facts } from '../controls/facts';
import { Loaded } from '../controls/loaded';
import { Card, Screen } from '../controls/page';
import { Clock } from '../controls/time';
import { UndoButton } from '../repair/outcome';
import { call } from '../rest/client';
import { jobPath, withQuery } from '../rest/paths';
import { LIVE, useRead } from '../rest/queries';
import type { Job } from '../rest/types';
import { useMayChange } from '../shell/caller';
import { number } from '../wording/amounts';
import { fieldsLine } from '../wording/fields';
import { timeLeft, titleOf } from './job-words';
import { Progress } from './progress';

export function JobScreen({ id }: { id: string }): ReactNode {
  const query = useRead<Job>(jobPath(id), LIVE / 2);
  const job = query.data;
  const mayChange = useMayChange();
  return (
    <Screen
      title={job ? titleOf(job) : `Job ${id}`}
      badge={job && <Badge state={job.state} />}
      trail={[['Jobs', '/jobs']]}
      actions={mayChange && job && <Controls job={job} />}
    >
      <Loaded query={query}>{(job) => <Report job={job} />}</Loaded>
    </Screen>
  );
}

function Controls({ job }: { job: Job }): ReactNode {
  const move = (verb: string) => () =>
    call('POST', `${jobPath(job.id)}/${verb}`).then(() => undefined);
  const isRunning = job.state === 'running';
  if (!isRunning && job.state !== 'paused')
    return job.action === 'discard' && <UndoButton job={job} />;
  return (
    <>
      <ActionButton
        words={isRunning ? 'Pause' : 'Resume'}
        act={move(isRunning ? 'pause' : 'resume')}
      />
      <ConfirmButton words="Cancel the job" title={`Cancel job ${job.id}?`} act={move('cancel')}>
        What it has done is not called back. The {number(job.total - job.processed)} that it has not
        reached stay as they are.
      </ConfirmButton>
    </>
  );
}

function Report({ job }: { job: Job }): ReactNode {
  const isReplay = job.action === 'replay';
  const { cause } = job.filter;
  return (
    <>
      {job.note && <Callout tone={job.state === 'paused' ? 'warn' : 'plain'} title={job.note} />}
      <Card
        title="Progress"
        actions={
          <span className="quiet">
            {number(job.processed)} of {number(job.total)}
          </span>
        }
      >
        <div className="padded">
          <Progress job={job} />
        </div>
        <Facts
          look="figures"
          facts={{
            Sent: isReplay && number(job.sent),
            Succeeded: number(job.succeeded),
            Failed: number(job.failed),
            Pending: isReplay && number(job.pending),
            Skipped: number(job.skipped),
            'Time left': timeLeft(job),
          }}
        />
      </Card>
      {job.failed > 0 && (
        <Callout
          tone="bad"
          title={`${number(job.failed)} failed, and are open`}
          actions={
            <Link className="button" href={withQuery('/dead-letters', { job: job.id })}>
              See them
            </Link>
          }
        >
          {job.notSent > 0 &&
            `${number(job.notSent)} of them could not be sent. Each has a note that says why.`}
        </Callout>
      )}
      <Card title={`Job ${job.id}`}>
        <Facts
          facts={{
            Selection: <code>{fieldsLine(job.filter)}</code>,
            Cause: typeof cause === 'string' && (
              <Link href={withQuery('/dead-letters', { cause })}>What is still open</Link>
            ),
            Discarded: job.action === 'discard' && (
              <Link href={withQuery('/dead-letters', { status: 'discarded', job: job.id })}>
                See them
              </Link>
            ),
            Reason: job.reason,
            'Rate limit': job.ratePerSecond && `${number(job.ratePerSecond)} a second`,
            'Started by': job.createdBy,
            Started: <Clock at={job.createdAt} />,
            Finished: job.finishedAt && <Clock at={job.finishedAt} />,
          }}
        />
      </Card>
    </>
  );
}
