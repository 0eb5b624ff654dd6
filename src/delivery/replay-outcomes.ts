import type { ReplayMark } from '../broker/journey';
import type { Sql } from '../database/database';

/** Records that replayed dead letters have reached their target. */
export abstract class ReplayOutcomes {
  abstract resolve(replay: ReplayMark): Promise<void>;
  /** As part of the caller's transaction. */
  abstract resolveIn(sql: Sql, replays: ReplayMark[]): Promise<void>;
}
