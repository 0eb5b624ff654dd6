import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sql } from '../../platform/database/database';

const LOOK_EVERY = 40;

export interface Call<Question> {
  id: string;
  question: Question;
}

export interface Answers<Answer> {
  answers: Answer[];
  /** Instances that took the question and have not answered yet. They will still act on it. */
  working: number;
  /** Instances that never took the question, and now never will. */
  silent: number;
}

/** Puts a question to other instances through PostgreSQL. It holds no connection while it waits. */
export async function ask<Answer>(
  sql: Sql,
  instances: string[],
  question: object,
  timeout: number,
): Promise<Answers<Answer>> {
  if (instances.length === 0) return { answers: [], working: 0, silent: 0 };
  const call = [instances, randomUUID()];
  const isOfCall = 'instance = ANY ($1::uuid[]) AND id = $2';
  await sql.query(
    'INSERT INTO dlc.instance_calls (instance, id, question) SELECT unnest($1::uuid[]), $2, $3',
    [...call, JSON.stringify(question)],
  );
  for (const deadline = Date.now() + timeout; Date.now() < deadline;) {
    await sleep(LOOK_EVERY);
    const open = await sql.query(
      `SELECT FROM dlc.instance_calls WHERE ${isOfCall} AND answer IS NULL`,
      call,
    );
    if (open.length === 0) break;
  }
  const rows = await sql.query<{ isTaken: boolean; answer: Answer | null }>(
    `DELETE FROM dlc.instance_calls WHERE ${isOfCall} RETURNING is_taken AS "isTaken", answer`,
    call,
  );
  const answers = rows.flatMap(({ answer }) => (answer === null ? [] : [answer]));
  const silent = rows.filter(({ isTaken }) => !isTaken).length;
  return { answers, silent, working: instances.length - answers.length - silent };
}

/** Each question is taken once. One whose asker has died is left alone, as nobody expects it any more. */
export function takeCalls<Question>(sql: Sql, instance: string): Promise<Call<Question>[]> {
  return sql.query(
    `UPDATE dlc.instance_calls SET is_taken = true
     WHERE instance = $1 AND NOT is_taken AND asked_at > now() - interval '10 s' RETURNING id, question`,
    [instance],
  );
}

export async function answerCall(
  sql: Sql,
  instance: string,
  id: string,
  answer: object,
): Promise<void> {
  await sql.query('UPDATE dlc.instance_calls SET answer = $3 WHERE instance = $1 AND id = $2', [
    instance,
    id,
    JSON.stringify(answer),
  ]);
}
