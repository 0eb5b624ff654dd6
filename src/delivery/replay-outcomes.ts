import type { ReplayMark } from '../message/journey';
import type { Sql } from '../platform/database/database';

/** Records that replayed dead letters have reached their target. */
export abstract class ReplayOutcomes {
  abstract resolve(replay: ReplayMark): Promise<void>;
  /** As part of the caller's transaction. */
  abstract resolveIn(sql: Sql, replays: ReplayMark[]): Promise<void>;
}
