import { formatRoughDuration, SECOND } from '../../common/duration';
import type { Job } from '../../dead-letters/jobs/api';
import { fields, type Column } from '../terminal/table';
import { oneLine } from '../terminal/terminal';
import { ago, moment, number } from '../terminal/wording';

export const JOB_COLUMNS: Column<Job>[] = [
  { head: 'JOB', cell: ({ id }) => id },
  { head: 'ACTION', cell: ({ action }) => action },
  { head: 'STATE', cell: ({ state }) => state },
  { head: 'TOTAL', cell: ({ total }) => total },
  { head: 'SENT', cell: ({ sent }) => sent },
  { head: 'SUCCEEDED', cell: ({ succeeded }) => succeeded },
  { head: 'FAILED', cell: ({ failed }) => failed },
  { head: 'STARTED', cell: ({ createdAt }) => ago(createdAt) },
  { head: 'NOTE', cell: ({ note, reason }) => note ?? reason ?? '' },
];

/** Such as `120 sent, 100 succeeded, 2 failed`. */
export function countsOf({ action, sent, succeeded, failed, skipped }: Job): string {
  const verb = { replay: 'succeeded', discard: 'discarded', restore: 'restored' }[action];
  return [
    action === 'replay' && `${number(sent)} sent`,
    `${number(succeeded)} ${verb}`,
    failed > 0 && `${number(failed)} failed`,
    skipped > 0 && `${number(skipped)} skipped`,
  ]
    .filter(Boolean)
    .join(', ');
}

export function timeLeftOf({ secondsLeft }: Job): string | undefined {
  return secondsLeft ? `${formatRoughDuration(Math.round(secondsLeft) * SECOND)} left` : undefined;
}

export function jobSummary(job: Job): string {
  const { id, state, total, note, sent, succeeded, failed, notSent, pending } = job;
  const unseen = sent - succeeded - (failed - notSent) - pending;
  return [
    `Job ${id} is ${state}: ${countsOf(job)}, of ${number(total)}`,
    note && oneLine(note),
    notSent > 0 && `${number(notSent)} not sent, and still open; each has a note that says why`,
    state === 'done' && unseen > 0 && `${number(unseen)} went where no outcome can be seen`,
    nextStepsOf(job),
  ]
    .filter(Boolean)
    .join('\n');
}

export function jobDetails(job: Job): string {
  const { createdAt, finishedAt, ratePerSecond } = job;
  const progress = [`${number(job.processed)} of ${number(job.total)}`, timeLeftOf(job)];
  const details = fields([
    ['Job', `${job.id}, a ${job.action}`],
    ['State', job.state],
    ['Note', job.note],
    ['Progress', progress.filter(Boolean).join(', ')],
    ['Outcomes', countsOf(job) + (job.pending > 0 ? `, ${number(job.pending)} pending` : '')],
    ['Rate', ratePerSecond !== null && `at most ${ratePerSecond} a second`],
    ['Filter', JSON.stringify(job.filter)],
    ['Reason', job.reason],
    ['Started', `${moment(createdAt)} (${ago(createdAt)}) by ${job.createdBy}`],
    ['Finished', finishedAt && moment(finishedAt)],
  ]);
  return `${details}\n\n${nextStepsOf(job)}`.trimEnd();
}

export function nextStepsOf({ id, action, state, failed, notSent, succeeded }: Job): string {
  return fields([
    ['See why they failed:', failed > notSent && 'dlc causes'],
    ['See which failed:', failed > 0 && `dlc list --job ${id}`],
    ['Follow it:', state === 'running' && `dlc jobs watch ${id}`],
    ['Pause it:', state === 'running' && `dlc jobs pause ${id}`],
    ['Go on:', state === 'paused' && `dlc jobs resume ${id}`],
    ['Give it up:', state === 'paused' && `dlc jobs cancel ${id}`],
    ['Undo it:', action === 'discard' && succeeded > 0 && `dlc restore --job ${id}`],
  ]);
}
