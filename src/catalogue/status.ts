import type { Problem } from '../platform/logging/trouble';

export const QUEUE_STATES = ['consuming', 'holding', 'paused', 'disconnected', 'idle'] as const;
export type QueueState = (typeof QUEUE_STATES)[number];

export interface QueueStatus {
  state: QueueState;
  /** Why it is holding or disconnected. */
  reason?: string;
  /** When the target's outage, the pause or the disconnection began. */
  since?: string;
  /** Who must recover for a queue that is holding to go on. */
  waitsFor?: 'target' | 'database' | 'broker';
  /** Taken from the queue, and not settled yet. */
  unacked: number;
  /** Those of them that the target has failed, and that wait for another try. */
  held?: number;
  /** When the oldest of those was first held, and why it still is. */
  heldSince?: string;
  heldReason?: string;
  /** Why messages cannot be stored as retries or dead letters, and so stay in hand. */
  unsettled?: Problem;
  /** The target has asked, with `Retry-After`, to be sent nothing before this time. */
  quietUntil?: string;
}
