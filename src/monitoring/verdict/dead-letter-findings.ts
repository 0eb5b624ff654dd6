import { counted } from '../../common/text';
import type { Finding } from '../api';
import { isBrokerDownForAll, type Facts } from './facts';

export function* collectorFindings(facts: Facts): Generator<Finding> {
  for (const { name: queue, state, reason, since = null, ready, unacked } of facts.collectors) {
    const about = {
      queue,
      reason,
      since,
      count: ready === null ? undefined : ready + (unacked ?? 0),
    };
    if (state === 'holding')
      yield {
        ...about,
        kind: 'not-stored',
        severity: 'error',
        culprit: 'database',
        title: `Dead letters from ${queue} cannot be stored`,
        advice:
          'They wait in that queue until PostgreSQL takes them, and cannot be listed until then.',
      };
    else if (state === 'idle' || (state === 'disconnected' && !isBrokerDownForAll(facts)))
      yield {
        ...about,
        kind: 'not-collected',
        severity: state === 'idle' ? 'warning' : 'error',
        culprit: 'setup',
        title: `Dead letters are not collected from ${queue}`,
        advice: 'The service keeps looking. Check the name under "collect", or run dlc check.',
      };
  }
}

export function deadLetterFindings({ deadLetters }: Facts): Finding[] {
  return (deadLetters ?? [])
    .toSorted(
      (one, other) => other.count - one.count || (one.queue ?? '').localeCompare(other.queue ?? ''),
    )
    .map(({ queue, count, oldestAt }) => ({
      kind: 'dead-letters',
      severity: 'warning',
      culprit: null,
      queue: queue ?? undefined,
      title: `${counted(count, 'open dead letter')} ${queue === null ? 'of unknown origin' : `from ${queue}`}`,
      since: oldestAt?.toISOString() ?? null,
      count,
      advice:
        queue === null
          ? 'See their causes, then replay them to a queue that you name, or discard them.'
          : 'See their causes, then replay or discard them.',
    }));
}

export function jobFindings({ pausedJobs }: Facts): Finding[] {
  return (pausedJobs ?? []).map(({ id, action, note, since }) => ({
    kind: 'job-paused',
    severity: 'warning',
    culprit: null,
    job: id,
    title: `The ${action} job ${id} is paused`,
    reason: note ?? undefined,
    since,
    advice: 'Resume it or cancel it. The dead letters that it has not reached are unchanged.',
  }));
}
