import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateQueues1798761600003 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE dlc.queues (
        name   text COLLATE "C" PRIMARY KEY,
        paused boolean NOT NULL DEFAULT false,
        -- Every wait that it has ever had, since messages may still be in the old wait queues.
        waits  integer[] NOT NULL DEFAULT '{}'
      );

      CREATE TABLE dlc.handler_runs (
        message    text COLLATE "C",
        process    uuid,
        started_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (message, process)
      )`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP TABLE dlc.handler_runs, dlc.queues');
  }
}
