import type { AllDepths } from '../../health/depths';

export type { AuditEntry } from '../../audit/api';
export type * from '../../dead-letters/api';
export type { Page } from '../../http/page';
export type { DryRun, Job, JobRequestInput } from '../../jobs/api';
export type * from '../../queues/api';

export interface ServerHealth {
  status: 'up' | 'down';
  message?: string;
  since?: string;
  alarm?: string;
}

export interface Health {
  details: { broker: ServerHealth; database: ServerHealth; queues: AllDepths };
}
