import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { MINUTE, SECOND } from '../../common/duration';
import { audit, SYSTEM } from '../../platform/audit/audit';
import { Chore } from '../../platform/database/chore';
import { Database } from '../../platform/database/database';
import { judge, judgeUnwatched } from '../../policy/replay-brake';
import { Destinations } from './destinations';
import {
  claimJob,
  countsOf,
  findJob,
  millisecondsToNextJob,
  moveJob,
  nextChunks,
  NOWHERE,
  releaseJob,
  type Chunk,
  type JobRecord,
} from './job-records';
import { MAX_BATCH, JobBatches } from './job-batches';

/** At 500 a second, a job sends 10 batches of 50. One that falls behind catches up by one batch at most. */
const BATCHES_PER_SECOND = 10;
/** When nothing moves, outcomes are waited for this long. Later ones are still counted. */
const OUTCOME_PATIENCE = 10 * MINUTE;
/** Someone else's consumer shows only its failures. A job ends once none has come back for this long. */
const UNWATCHED_PATIENCE = 2 * SECOND;
const HURRY_TIME = 2 * SECOND;
const SPEED_WINDOW = 30 * SECOND;

export const PAUSED_ITSELF = 'Paused itself: ';

/** Works on running jobs, a batch at a time. Any instance may take the next batch of any job. */
@Injectable()
export class JobRunner extends Chore {
  constructor(
    database: Database,
    private readonly destinations: Destinations,
    private readonly batches: JobBatches,
  ) {
    super('Running jobs', SECOND / 2, database);
  }

  /** Waits briefly for a job of one batch to finish, here or on another instance. A larger job only starts. */
  async hurry(id: string): Promise<void> {
    const deadline = Date.now() + HURRY_TIME;
    for (let steps = 0; steps < 2 && Date.now() < deadline;) {
      if (await this.advance(id)) steps++;
      else if ((await findJob(this.database, id))?.finishedAt) return;
      else await sleep(10);
    }
  }

  /** Runs one batch of a job that is due. False if there is none. */
  private async advance(id?: string): Promise<boolean> {
    const job = await claimJob(this.database, id);
    if (!job) return false;
    const now = job.now.getTime();
    trackProgress(job, now);

    const chunks = await nextChunks(this.database, job.id);
    if (chunks.length === 0) await this.finish(job, now);
    else if (await this.mayGoOn(job, chunks)) await this.runBatch(job, chunks, now);
    return true;
  }

  protected async step(): Promise<number> {
    return (await this.advance()) ? 0 : millisecondsToNextJob(this.database);
  }

  /** Undefined if few enough replays fail. It also moves the baselines that failures are counted from. */
  private async reasonToPause(job: JobRecord, chunks: Chunk[]): Promise<string | undefined> {
    const { pace, order, unwatched } = job;
    if (order.trial === 0) return undefined;
    const ours = judge(countsOf(job), pace.baseline ?? { succeeded: 0, failed: 0 }, order.trial);
    if ('pause' in ours) return ours.pause;
    pace.baseline = ours.baseline;

    const queues = unwatched.cameBack > 0 ? chunks.map(({ destination }) => destination) : [];
    const theirs = judgeUnwatched(
      unwatched,
      pace.unwatchedBaseline ?? { sent: 0, cameBack: 0 },
      await this.destinations.foreignBacklogIn(queues.filter((queue) => queue !== NOWHERE)),
    );
    if ('pause' in theirs) return theirs.pause;
    pace.unwatchedBaseline = theirs.baseline;
    return undefined;
  }

  private async mayGoOn(job: JobRecord, chunks: Chunk[]): Promise<boolean> {
    const why = await this.reasonToPause(job, chunks);
    if (why === undefined) return true;
    await this.database.transaction(async (sql) => {
      if (!(await moveJob(sql, job.id, ['running'], 'paused', PAUSED_ITSELF + why))) return;
      await audit(sql, { who: SYSTEM, action: 'job.pause', subject: job.id, details: { why } });
    });
    return false;
  }

  /** Destinations take turns, so one that has to wait does not keep the others waiting. */
  private async runBatch(job: JobRecord, chunks: Chunk[], now: number): Promise<void> {
    const { ratePerSecond = Infinity, trial } = job.order;
    const first =
      chunks.findIndex(({ destination }) => destination === job.pace.lastDestination) + 1;
    let note = '';
    for (const chunk of [...chunks.slice(first), ...chunks.slice(0, first)]) {
      const room =
        chunk.destination === NOWHERE
          ? Infinity
          : await this.destinations.roomIn(chunk, countsOf(job), trial);
      if (typeof room === 'string') {
        note = room;
        continue;
      }
      const count = await this.batches.run(
        job,
        chunk,
        Math.min(room, MAX_BATCH, Math.ceil(ratePerSecond / BATCHES_PER_SECOND)),
      );
      const from = Math.max(job.pace.dueAt ?? now, now - SECOND / BATCHES_PER_SECOND);
      job.pace.dueAt = from + (count / ratePerSecond) * SECOND;
      job.pace.lastDestination = chunk.destination;
      return releaseJob(this.database, job, job.pace.dueAt, null);
    }
    await this.wait(job, now, note);
  }

  private async finish(job: JobRecord, now: number): Promise<void> {
    if (countsOf(job).pending > 0) return this.wait(job, now, 'Waiting for the last outcomes');
    const stillFor = now - (job.pace.progress?.at ?? now);
    if (job.unwatched.sent > job.unwatched.cameBack && stillFor < UNWATCHED_PATIENCE)
      return this.wait(job, now, 'Waiting to see if any come back');
    const note = job.awaited > 0 ? 'Stopped waiting for the last outcomes' : null;
    await moveJob(this.database, job.id, ['running'], 'done', note);
  }

  /** Looks again soon while things are moving, and says what it waits for once they are not. */
  private wait(job: JobRecord, now: number, note: string): Promise<void> {
    const stillFor = now - (job.pace.progress?.at ?? now);
    const rest = Math.min(Math.max(stillFor / 4, 10), SECOND / 2);
    return releaseJob(this.database, job, now + rest, stillFor > SECOND / 4 ? note : null);
  }
}

function trackProgress(
  { pace, processed, succeeded, failed, awaited }: JobRecord,
  now: number,
): void {
  const count = processed + succeeded + failed;
  if (pace.progress?.count !== count) pace.progress = { at: now, count };
  if (now - pace.progress.at > OUTCOME_PATIENCE) pace.overdue = awaited;

  // The starting point slides, so that time left follows the present speed.
  const from = (pace.speedFrom ??= { at: now, processed });
  if (now - from.at > SPEED_WINDOW)
    pace.speedFrom = { at: (from.at + now) / 2, processed: (from.processed + processed) / 2 };
}
