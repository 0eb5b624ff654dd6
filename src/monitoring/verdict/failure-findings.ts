import { counted } from '../../common/text';
import type { Finding } from '../api';
import type { QueueFacts } from './facts';

/** Fewer failures than this may be a few odd messages, and say little about the target. */
const MANY = 3;

interface Evidence {
  failed: number;
  tries: number;
  since: string | null;
}

/** A queue whose tries mostly fail, for as long as retries wait or dead letters keep coming. */
export function failureFindings(queue: QueueFacts): Finding[] {
  const { name, target, retrying, deadLetters, tries } = queue;
  if (!target) return [];
  const evidence = evidenceOf(queue);
  const isMany = evidence !== undefined && evidence.failed >= MANY;
  const failing = {
    kind: 'failing',
    severity: isMany ? 'error' : 'warning',
    title: `Most tries on ${name} fail`,
    reason:
      evidence &&
      `${evidence.failed.toLocaleString('en')} of the last ${evidence.tries.toLocaleString('en')} failed`,
    since: evidence?.since ?? null,
  } as const;

  // With no try on record, nothing shows that the target works.
  if (retrying && (evidence ?? !tries))
    return [
      {
        ...failing,
        title: isMany
          ? failing.title
          : `${name} has ${counted(retrying, 'message')} waiting for a retry`,
        culprit: isMany ? 'target' : null,
        count: retrying,
        advice:
          'Messages that keep failing become dead letters. Mend the target, or pause the queue so that no more attempts are spent.',
      },
    ];
  const advice =
    'They are becoming dead letters, whose cause says why. Pause the queue if the target is at fault.';
  const makesDeadLetters = deadLetters && tries?.isCurrent && tries.failed > tries.delivered;
  return isMany && makesDeadLetters ? [{ ...failing, culprit: null, advice }] : [];
}

/** The statistics go by the minute, so a run of failures shows a sudden change sooner than they do. */
function evidenceOf({ tries, retriesInRow }: QueueFacts): Evidence | undefined {
  if (retriesInRow && retriesInRow.count >= MANY)
    return { failed: retriesInRow.count, tries: retriesInRow.count, since: retriesInRow.since };
  if (!tries || tries.failed <= tries.delivered) return undefined;
  return { failed: tries.failed, tries: tries.failed + tries.delivered, since: tries.failingSince };
}
