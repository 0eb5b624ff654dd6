import { CreateDeadLetters1798761600002 } from './create-dead-letters';
import { CreateJobs1798761600004 } from './create-jobs';
import { CreateParked1798761600005 } from './create-parked';
import { CreateQueues1798761600003 } from './create-queues';
import { CreateReceipts1798761600001 } from './create-receipts';

export const migrations = [
  CreateReceipts1798761600001,
  CreateDeadLetters1798761600002,
  CreateQueues1798761600003,
  CreateJobs1798761600004,
  CreateParked1798761600005,
];
