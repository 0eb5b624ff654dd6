import { setTimeout as sleep } from 'node:timers/promises';
import { inflict } from './faults/inflict';
import { planFaults, type Fault } from './faults/plan';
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

/** On RabbitMQ 3.10, a SIGKILL within 1.5 s of declaring a quorum queue can leave it dead. */
const SETTLING_TIME = 3000;
const LOOK_INTERVAL = 1000;
const LOOKS_BETWEEN_REPORTS = 10;

export interface Result {
  versions: string;
  faults: Fault[];
  evidence: Evidence;
  violations: Violations;
  resends: number;
  faultTime: number;
  recoveryTime: number;
}

/** Sends through the faults, waits for recovery, and reconciles. */
export async function runCampaign(options: Options, rig: Rig, target: Target): Promise<Result> {
  const { seed, messages, patience, sabotage } = options;
  const versions = await versionsOf(rig);
  const faults = planFaults(options.faults, new Random(seed, 'faults'));
  const span = faults.reduce((sum, { gap }) => sum + gap, SETTLING_TIME);

  progress(`Sending ${messages} messages over ${Math.round(span / 1000)} s`);
  const traffic = new Traffic(rig);
  void traffic.send(mix(messages, new Random(seed, 'messages')), span / messages);
  await sleep(SETTLING_TIME);

  const startedAt = Date.now();
  const calm = new AbortController();
  const replaying = keepReplaying(rig.instances, calm.signal);
  await inflict(faults, rig).finally(() => calm.abort());
  const calmAt = Date.now();
  const acceptedJobs = await replaying;

  for (let look = 1; ; look++) {
    const unconfirmed = messages - traffic.ledger.length;
    const unfinished = await unfinishedWork(rig);
    if (unconfirmed > 0) unfinished.unshift(`${unconfirmed} messages are not confirmed`);
    const isLate = Date.now() - calmAt > patience * 1000;

    if (unfinished.length === 0 || isLate) {
      const { ledger, resends } = traffic;
      const evidence = { ...(await gather(rig)), ledger, posts: target.posts, acceptedJobs };
      const violations = check(evidence);
      if (unfinished.length > 0) violations['not recovered'] = unfinished;
      // No count shows a message between two of the broker's queues, so it is lost only when late.
      if (Object.keys(violations).length === 0 || isLate || sabotage) {
        const times = { faultTime: calmAt - startedAt, recoveryTime: Date.now() - calmAt };
        return { versions, faults, evidence, violations, resends, ...times };
      }
      unfinished.push(...Object.entries(violations).map(([rule, ids]) => `${ids.length} ${rule}`));
    }
    if (look % LOOKS_BETWEEN_REPORTS === 0) progress(`Waiting: ${unfinished.join('; ')}`);
    await sleep(LOOK_INTERVAL);
  }
}
