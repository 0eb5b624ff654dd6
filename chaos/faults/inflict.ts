import { setTimeout as sleep } from 'node:timers/promises';
import { progress } from '../progress';
import type { Rig } from '../rig/rig';
import { actionOf, type Action } from './actions';
import type { Fault } from './plan';

/**
 * Causes every fault, and resolves when all are undone. One whose subject is still suffering from an
 * earlier fault lets the next go first.
 */
export async function inflict(faults: Fault[], rig: Rig) {
  const waiting = faults.map((fault) => ({ ...fault, ...actionOf(fault, rig) }));
  const active = new Map<string, Promise<void>>();
  const failures: unknown[] = [];

  while (waiting.length > 0 && failures.length === 0) {
    const next = waiting.find(({ subject }) => !active.has(subject));
    if (!next) {
      await Promise.race(active.values());
      continue;
    }
    waiting.splice(waiting.indexOf(next), 1);
    // A long freeze does not drag on after the last fault.
    const timeLeft = waiting.reduce((sum, { gap }) => sum + gap, next.gap);
    const label = `${faults.length - waiting.length}/${faults.length} ${next.kind}`;
    active.set(
      next.subject,
      causeAndUndo(label, next, Math.min(next.duration, timeLeft))
        .catch((error: unknown) => void failures.push(error))
        .finally(() => active.delete(next.subject)),
    );
    await sleep(next.gap);
  }
  await Promise.all(active.values());
  if (failures.length > 0) throw failures[0];
}

async function causeAndUndo(label: string, { cause }: Action, duration: number) {
  const { victim, undo } = await cause();
  progress(`${label}: ${victim}`);
  await sleep(duration);
  await undo();
  progress(`${label}: undone`);
}
