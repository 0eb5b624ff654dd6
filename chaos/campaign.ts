import { setTimeout as sleep } from 'node:timers/promises';
import { planFaults, type Fault } from './faults/plan';
import { Storm } from './faults/storm';
import type { Options } from './options';
import { progress } from './progress';
import { Random } from './random';
import { versionsOf, type Rig } from './rig/rig';
import { mix } from './traffic/mix';
import { keepReplaying } from './traffic/replay-jobs';
import type { Target } from './traffic/target';
import { Traffic } from './traffic/traffic';
import { check, type Violations } from './verdict/check';
import type { Evidence } from './verdict/evidence';
import { gather } from './verdict/gather';
import { unfinishedWork } from './verdict/recovery';

const LOOK_INTERVAL = 1000;
const LOOKS_BETWEEN_REPORTS = 10;

export interface Result {
  versions: string;
  faults: Fault[];
  evidence: Evidence;
  violations: Violations;
  setbacks: Traffic['setbacks'];
  faultTime: number;
  recoveryTime: number;
}

/** Sends through the faults, waits for recovery, and reconciles. */
export async function runCampaign(options: Options, rig: Rig, target: Target): Promise<Result> {
  const { seed, messages, patience, sabotage } = options;
  const versions = await versionsOf(rig);
  const faults = planFaults(options.faults, new Random(seed, 'faults'));
  const storm = new Storm(faults, rig);

  progress(`Sending ${messages} messages over about ${Math.round(storm.timeLeft() / 1000)} s`);
  const traffic = new Traffic(rig);
  void traffic.send(mix(messages, new Random(seed, 'messages')), messages, () => storm.timeLeft());

  const startedAt = Date.now();
  const calm = new AbortController();
  const replaying = keepReplaying(rig.instances, calm.signal);
  await storm.run().finally(() => calm.abort());
  const calmAt = Date.now();
  const acceptedJobs = await replaying;

  for (let look = 1; ; look++) {
    const unconfirmed = messages - traffic.ledger.length;
    const unfinished = await unfinishedWork(rig);
    if (unconfirmed > 0) unfinished.unshift(`${unconfirmed} messages are not confirmed`);
    const isLate = Date.now() - calmAt > patience * 1000;

    if (unfinished.length === 0 || isLate) {
      const { ledger, setbacks } = traffic;
      const evidence = { ...(await gather(rig)), ledger, posts: target.posts, acceptedJobs };
      const violations = check(evidence);
      if (unfinished.length > 0) violations['not recovered'] = unfinished;
      // No count shows a message between two of the broker's queues, so it is lost only when late.
      if (Object.keys(violations).length === 0 || isLate || sabotage) {
        const times = { faultTime: calmAt - startedAt, recoveryTime: Date.now() - calmAt };
        return { versions, faults, evidence, violations, setbacks, ...times };
      }
      unfinished.push(...Object.entries(violations).map(([rule, ids]) => `${ids.length} ${rule}`));
    }
    if (look % LOOKS_BETWEEN_REPORTS === 0) progress(`Waiting: ${unfinished.join('; ')}`);
    await sleep(LOOK_INTERVAL);
  }
}
