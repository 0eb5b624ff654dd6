import type { Evidence, Sent } from './evidence';

/** For each rule that was broken, the ids that broke it. */
export type Violations = Record<string, string[]>;

type Finding = [rule: string, id: string];

/** Reconciles the ledger with what came out at the other end. */
export function check(evidence: Evidence): Violations {
  const sent = new Map(evidence.ledger.map((message) => [message.id, message]));
  const violations: Violations = {};
  for (const findings of [fates, strangers, timing, order, jobTotals, exits]) {
    for (const [rule, id] of findings(evidence, sent)) (violations[rule] ??= []).push(id);
  }
  return violations;
}

function* fates({ ledger, rows, posts, deadLetters }: Evidence): Generator<Finding> {
  const rowCounts = countEach(rows);
  const deadCounts = countEach(deadLetters.map(({ id }) => id));
  const letters = new Map(deadLetters.map((letter) => [letter.id, letter]));
  const taken = new Set(posts.filter(({ wasTaken }) => wasTaken).map(({ id }) => id));

  for (const { id, kind } of ledger) {
    const isDelivered = rowCounts.has(id) || taken.has(id);
    const { status, reopened } = letters.get(id) ?? {};
    const isSettled = status === 'resolved' || (status === 'open' && reopened !== 0);
    if (!isDelivered && status !== 'open') yield ['lost', id];
    if ((rowCounts.get(id) ?? 0) > 1) yield ['stored twice', id];
    if ((deadCounts.get(id) ?? 0) > 1) yield ['dead-lettered twice', id];
    if (kind !== 'bad' && kind !== 'hopeless') {
      if (status) yield ['good message dead-lettered', id];
    } else if (isDelivered && !isSettled) yield ['stored but not resolved', id];
  }
}

function* strangers(evidence: Evidence, sent: Map<string, Sent>): Generator<Finding> {
  const others = [...evidence.posts, ...evidence.deadLetters].map(({ id }) => id);
  for (const id of evidence.rows.concat(others)) if (!sent.has(id)) yield ['not in the ledger', id];
}

function* timing({ posts }: Evidence, sent: Map<string, Sent>): Generator<Finding> {
  for (const { id, at } of posts) if (at < (sent.get(id)?.notBefore ?? 0)) yield ['early', id];
}

/** A message may be posted again, but only until the next of its group has been posted. */
function* order({ posts }: Evidence, sent: Map<string, Sent>): Generator<Finding> {
  const reached = new Map<string, { posted: number; taken: number }>();
  for (const { id, wasTaken } of posts) {
    const { group, position = 0 } = sent.get(id) ?? {};
    if (group === undefined) continue;
    const { posted, taken } = reached.get(group) ?? { posted: -1, taken: -1 };
    if (position < posted || position > taken + 1) yield ['out of order', id];
    reached.set(group, {
      posted: Math.max(posted, position),
      taken: wasTaken ? Math.max(taken, position) : taken,
    });
  }
}

function* jobTotals({ jobs, acceptedJobs, deadLetters }: Evidence): Generator<Finding> {
  for (const id of acceptedJobs) if (!jobs.some((job) => job.id === id)) yield ['job lost', id];
  for (const { id, state, total, processed, succeeded, failed, skipped, pending } of jobs) {
    if (state !== 'done' || pending > 0) yield ['job unfinished', id];
    else if (processed !== total || succeeded + failed + skipped !== total)
      yield ['job totals wrong', id];
  }
  const succeeded = jobs.reduce((sum, job) => sum + job.succeeded, 0);
  const resolved = deadLetters.filter(({ status }) => status === 'resolved').length;
  const reopened = deadLetters.reduce((sum, letter) => sum + letter.reopened, 0);
  if (succeeded < resolved || succeeded > resolved + reopened)
    yield ['job totals wrong', `${succeeded} succeeded but ${resolved} resolved`];
}

function* exits(evidence: Evidence): Generator<Finding> {
  for (const instance of evidence.exits) yield ['exited by itself', instance];
}

function countEach(ids: string[]) {
  const counts = new Map<string, number>();
  for (const id of ids) counts.set(id, (counts.get(id) ?? 0) + 1);
  return counts;
}
