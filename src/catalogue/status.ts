export const QUEUE_STATES = ['consuming', 'holding', 'paused', 'disconnected', 'idle'] as const;
export type QueueState = (typeof QUEUE_STATES)[number];

export interface QueueStatus {
  state: QueueState;
  /** Why it is holding or disconnected. */
  reason?: string;
  /** When the target's outage, the pause or the disconnection began. */
  since?: string;
  /** In this instance's hands. */
  unacked: number;
  /** Those of them that the target has failed, and that wait for another try. */
  held?: number;
  /** The target has asked, with `Retry-After`, to be sent nothing before this time. */
  quietUntil?: string;
}
