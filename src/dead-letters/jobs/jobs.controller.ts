import { BadRequestException, ConflictException, Get, Param, Post, Req } from '@nestjs/common';
import { z } from 'zod';
import { parseNativeJson } from '../../message/content/json';
import { patchSchema } from '../../message/content/patch';
import { Allow, GuardedController, Who } from '../../platform/access/access.guard';
import type { Caller } from '../../platform/access/callers';
import { audit } from '../../platform/audit/audit';
import { Database } from '../../platform/database/database';
import { Operation } from '../../platform/http/describe';
import { found } from '../../platform/http/found';
import {
  exactField,
  validate,
  ValidBody,
  ValidQuery,
  type Request,
} from '../../platform/http/input';
import { pageOf, pageSchema, type Page } from '../../platform/http/page';
import {
  dryRunSchema,
  jobRequestSchema,
  jobSchema,
  jobsQuerySchema,
  orderOf,
  type DryRun,
  type Job,
  type JobRequest,
  type JobsQuery,
} from './api';
import { DryRunner } from './dry-run';
import { countJobs, findJob, findJobs, moveJob } from './job-records';
import { JobRunner } from './job-runner';
import { JobStarter } from './job-starter';
import { viewOf } from './job-view';

const MAX_PATCH_LENGTH = 64 * 1024;

const MOVES = {
  pause: { from: ['running'], to: 'paused', note: 'Paused' },
  resume: { from: ['paused'], to: 'running', note: null },
  cancel: { from: ['running', 'paused'], to: 'cancelled', note: 'Cancelled' },
} satisfies Record<string, { from: Job['state'][]; to: Job['state']; note: string | null }>;

@GuardedController('api/jobs')
export class JobsController {
  constructor(
    private readonly database: Database,
    private readonly runner: JobRunner,
    private readonly dryRunner: DryRunner,
    private readonly starter: JobStarter,
  ) {}

  @Post()
  @Operation(
    'Replay, discard or restore a selection, or see what that would do',
    z.union([jobSchema, dryRunSchema]),
  )
  async start(
    @ValidBody(jobRequestSchema) request: JobRequest,
    @Req() raw: Request,
    @Who() { name: who }: Caller,
  ): Promise<Job | DryRun> {
    const order = orderOf(request, patchTextOf(request, raw));
    if (request.dryRun) return this.dryRunner.run(order);
    return this.show(await this.starter.start(order, who));
  }

  @Get()
  @Allow('viewer')
  @Operation('List jobs, newest first', pageSchema(jobSchema))
  async list(
    @ValidQuery(jobsQuerySchema) { limit, cursor, finished }: JobsQuery,
  ): Promise<Page<Job>> {
    const jobs = await findJobs(this.database, { finished, cursor, limit: limit + 1 });
    const total = await countJobs(this.database, finished);
    return pageOf(jobs.map(viewOf), limit, total, ({ id }) => id);
  }

  @Get(':id')
  @Allow('viewer')
  @Operation("Read a job's progress", jobSchema)
  async show(@Param('id') id: string): Promise<Job> {
    return viewOf(await found('job', id, () => findJob(this.database, id)));
  }

  @Post(':id/pause')
  @Operation('Pause a job', jobSchema)
  pause(@Param('id') id: string, @Who() caller: Caller): Promise<Job> {
    return this.move(id, 'pause', caller);
  }

  @Post(':id/resume')
  @Operation('Resume a paused job', jobSchema)
  resume(@Param('id') id: string, @Who() caller: Caller): Promise<Job> {
    return this.move(id, 'resume', caller);
  }

  @Post(':id/cancel')
  @Operation('Cancel a job; what it has not reached stays as it is', jobSchema)
  cancel(@Param('id') id: string, @Who() caller: Caller): Promise<Job> {
    return this.move(id, 'cancel', caller);
  }

  private async move(id: string, verb: keyof typeof MOVES, { name: who }: Caller): Promise<Job> {
    const { from, to, note } = MOVES[verb];
    await this.show(id);
    await this.database.transaction(async (sql) => {
      if (await moveJob(sql, id, from, to, note && `${note} by ${who}`))
        await audit(sql, { who, action: `job.${verb}`, subject: id });
    });
    const job = await this.show(id);
    // A resumed job may have finished or paused itself already.
    const isRefused = job.state !== to && (verb !== 'resume' || job.state === 'cancelled');
    if (isRefused) throw new ConflictException(`The job is ${job.state}`);
    this.runner.wake();
    return job;
  }
}

function readPatch(text: string): unknown {
  try {
    return parseNativeJson(text);
  } catch (error) {
    throw new BadRequestException(
      (error as Error).message.replace(/^The (body|JSON)/, 'patch: it'),
    );
  }
}

function patchTextOf({ patch }: JobRequest, raw: Request): string | undefined {
  if (patch === undefined) return undefined;
  const text = typeof patch === 'string' ? patch : exactField(raw, 'patch');
  validate(
    z.object({
      patch: z.string().max(MAX_PATCH_LENGTH).transform(readPatch).pipe(patchSchema),
    }),
    { patch: text },
  );
  return text;
}
