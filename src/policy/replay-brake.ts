/** What is known of a job's replays. */
export interface ReplayCounts {
  succeeded: number;
  failed: number;
  /** On their way to a target whose outcome we will see. */
  pending: number;
}

/** The outcomes that have been judged already. */
export interface Baseline {
  succeeded: number;
  failed: number;
}

/** With a smaller sample, bad luck could pause a job in which only a third of the replays fail. */
const MIN_SAMPLE = 20;
/** Only this many recent outcomes are judged, so that many early successes cannot hide later failures. */
const MAX_SAMPLE = 100;

/** Failures come back from someone else's consumer late, so they are weighed over a longer run. */
const MAX_UNWATCHED_SAMPLE = 2000;

/** Says why a job should pause itself, or else which outcomes need not be judged again. */
export function judge(
  counts: ReplayCounts,
  baseline: Baseline,
  trial: number,
): { pause: string } | { baseline: Baseline } {
  if (trial === 0) return { baseline };
  const failed = counts.failed - baseline.failed;
  const seen = failed + counts.succeeded - baseline.succeeded;

  const isTrial = baseline.failed + baseline.succeeded === 0 && seen + counts.pending <= trial;
  if (isTrial && counts.pending === 0 && failed > trial / 2)
    return { pause: `${failed} of the trial of ${trial} failed again` };
  if (!isTrial && seen >= MIN_SAMPLE && failed > seen / 2)
    return { pause: `${failed} of the last ${seen} failed again` };
  return {
    baseline:
      seen >= MAX_SAMPLE ? { succeeded: counts.succeeded, failed: counts.failed } : baseline,
  };
}

/**
 * How many more may be sent before any further outcome. A failure can take a whole retry schedule
 * to show, so no more are pending than have succeeded: the pace doubles while all goes well.
 */
export function allowance(
  { succeeded, failed, pending }: ReplayCounts,
  trial: number,
  maxPending: number,
): number {
  if (trial === 0) return Infinity;
  const isTrialOpen = succeeded + failed < trial && succeeded <= trial / 2;
  if (isTrialOpen) return trial - succeeded - failed - pending;
  return Math.min(Math.max(trial, succeeded), maxPending) - pending;
}

/** A job's replays to consumers that are not ours. We never see one succeed, only come back. */
export interface Unwatched {
  sent: number;
  cameBack: number;
}

/** As `judge`. The `backlog` still waits in its queues, and so says nothing yet. */
export function judgeUnwatched(
  counts: Unwatched,
  baseline: Unwatched,
  backlog: number,
): { pause: string } | { baseline: Unwatched } {
  const sent = counts.sent - baseline.sent;
  const cameBack = counts.cameBack - baseline.cameBack;
  // More than were sent since the baseline can only be late ones from before it.
  const failed = Math.min(cameBack, sent);
  const taken = Math.max(sent - backlog, failed);
  if (failed >= MIN_SAMPLE && failed > taken / 2)
    return { pause: `${failed} of the last ${taken} failed again` };
  if (taken < MAX_UNWATCHED_SAMPLE) return { baseline };
  return {
    baseline: {
      sent: baseline.sent + Math.floor(taken / 2),
      cameBack: baseline.cameBack + Math.floor(cameBack / 2),
    },
  };
}
