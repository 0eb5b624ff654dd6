import { setTimeout as sleep } from 'node:timers/promises';

/** Repeats a check until it stops throwing, and fails with its last error. */
export async function eventually<Value>(check: () => Value | Promise<Value>, timeout = 60_000) {
  const deadline = Date.now() + timeout;
  for (let wait = 10; ; wait = Math.min(wait * 1.5, 150)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(wait);
    }
  }
}
