import type { QueuePlan } from '../../catalogue/queue-plan';
import type { OpenDeadLetters } from '../../dead-letters/browse/causes';
import type { Problem } from '../../platform/logging/trouble';
import type { RetriesInRow } from '../../platform/stats/observer';
import type { RecentTries } from '../../platform/stats/recent-tries';
import type { CollectorDepths, QueueDepths } from '../depths';
import type { RiskReport } from '../risk-watch';

export interface QueueFacts extends QueueDepths {
  name: string;
  target: NonNullable<QueuePlan['target']>['kind'] | undefined;
  isFifo: boolean;
  tries?: RecentTries;
  retriesInRow?: RetriesInRow;
}

export interface PausedJob {
  id: string;
  action: string;
  note: string | null;
  since: string;
}

/** All that a verdict rests on. What could not be read is null. */
export interface Facts extends RiskReport {
  instances: number | null;
  /** `instances` is how many cannot reach it. */
  brokerDown?: Problem & { instances: number };
  alarm?: string;
  databaseDown?: Problem;
  /** False if the queues made over REST are missing from `queues`. */
  knowsAllQueues: boolean;
  queues: QueueFacts[];
  knowsTries: boolean;
  collectors: (CollectorDepths & { name: string })[];
  deadLetters: OpenDeadLetters[] | null;
  /** The queues of dead letters in any status. */
  origins: (string | null)[] | null;
  pausedJobs: PausedJob[] | null;
}

export function isBrokerDownForAll({ brokerDown, instances }: Facts): boolean {
  return brokerDown !== undefined && brokerDown.instances >= (instances ?? 1);
}
