import type { Job } from '../../src/dead-letters/jobs/api';
import type { Planned } from '../traffic/mix';

export interface Sent extends Planned {
  /** When it was first sent, plus its delay. */
  notBefore?: number;
}

export interface Post {
  id: string;
  at: number;
  wasTaken: boolean;
}

export interface DeadLetter {
  id: string;
  status: string;
  /** How often the unmended original came again, after a lost ack or confirm, and opened it anew. */
  reopened: number;
}

export type JobTotals = Pick<
  Job,
  'id' | 'state' | 'total' | 'processed' | 'succeeded' | 'failed' | 'skipped' | 'pending'
>;

/** All that the checker goes by. Every id but a job's is a message id. */
export interface Evidence {
  ledger: Sent[];
  /** One for each row of `sales`. */
  rows: string[];
  /** The HTTP target's requests, in the order in which they came. */
  posts: Post[];
  deadLetters: DeadLetter[];
  acceptedJobs: string[];
  jobs: JobTotals[];
  /** Instances that ended by themselves. */
  exits: string[];
}
