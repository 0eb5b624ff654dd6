import { judgeUnwatched, type Unwatched } from './replay-brake';

/** How many are sent before the job pauses, if failures come back `lag` messages late. */
function sentBeforePause(failsAt: (index: number) => boolean, lag: number): number | undefined {
  let baseline: Unwatched = { sent: 0, cameBack: 0 };
  let cameBack = 0;
  for (let sent = 1; sent <= 50_000; sent++) {
    if (sent > lag && failsAt(sent - lag)) cameBack++;
    const verdict = judgeUnwatched({ sent, cameBack }, baseline, Math.min(sent, lag, 500));
    if ('pause' in verdict) return sent;
    baseline = verdict.baseline;
  }
  return undefined;
}

it.each([0, 500, 5000])('lets a job go on if one in three comes back, %i late', (lag) => {
  expect(sentBeforePause((index) => index % 3 === 0, lag)).toBeUndefined();
});

it('does not count a backlog in favour of a consumer that rejects everything', () => {
  expect(sentBeforePause(() => true, 500)).toBe(520);
});

it('notices a turn for the worse after a long good run', () => {
  expect(sentBeforePause((index) => index > 30_000, 0)).toBeLessThan(32_000);
});
