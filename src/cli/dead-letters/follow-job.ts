import { setTimeout as sleep } from 'node:timers/promises';
import { counted } from '../../common/text';
import type { Job } from '../../dead-letters/jobs/api';
import { SHORT_SILENCE, type Client } from '../api/client';
import { CliError, EXIT } from '../exit';
import { Progress } from '../terminal/progress';
import { print, printJson, warn } from '../terminal/terminal';
import { jobSummary, nextStepsOf } from './job-report';

/** A job outlives a restart of the service, so the watch waits this long for one. */
const PATIENCE = 120_000;
const FIRST_POLL = 50;
const SLOWEST_POLL = 500;

/** Waits until the job stops running, unless told not to, and reports how it stands. */
export async function followJob(
  client: Client,
  started: Job,
  { wait, json }: { wait: boolean; json?: boolean },
): Promise<void> {
  const job = wait && started.state === 'running' ? await watch(client, started) : started;
  const isWhole = job.state === 'done' && job.failed === 0 && job.pending === 0;
  if (job.state !== 'running' && !isWhole) process.exitCode = EXIT.incomplete;
  if (json) printJson(job);
  else print(jobSummary(job));
}

async function watch(client: Client, started: Job): Promise<Job> {
  let job = started;
  const progress = new Progress();
  const leave = (): void => {
    progress.clear();
    warn(`Stopped watching. Job ${job.id} goes on running.\n${nextStepsOf(job)}`);
    process.exit(EXIT.interrupted);
  };
  process.once('SIGINT', leave);
  warn(`Job ${job.id}: ${job.action} of ${counted(job.total)}. Ctrl-C leaves it running.`);

  try {
    let seenAt = Date.now();
    for (let rest = FIRST_POLL; job.state === 'running'; rest = Math.min(rest * 2, SLOWEST_POLL)) {
      await sleep(rest);
      try {
        job = await client.get<Job>(`/api/jobs/${job.id}`, { silence: SHORT_SILENCE });
        seenAt = Date.now();
        if (job.state === 'running') progress.show(job);
      } catch (error) {
        if (!(error instanceof CliError)) throw error;
        if (!error.mayPass || Date.now() - seenAt > PATIENCE) {
          error.message += `\nThe job is kept. Follow it again with: dlc jobs watch ${job.id}`;
          throw error;
        }
        const absent = error.exitCode === EXIT.unreachable ? 'service' : 'database';
        progress.show({ ...job, secondsLeft: null }, `Waiting for the ${absent} to come back`);
      }
    }
    return job;
  } finally {
    process.off('SIGINT', leave);
    progress.clear();
  }
}
