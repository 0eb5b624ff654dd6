import type { ConfigInput } from '../../src/platform/config/schema';

export const QUEUES = {
  sales: 'sales-event-queue',
  flaky: 'flaky',
  delayed: 'delayed',
  fifo: 'fifo',
} as const;

export const MAX_ATTEMPTS = 4;

export function configFor(targetUrl: string): ConfigInput {
  const posted = { target: { http: { url: targetUrl } }, retry: { maxAttempts: MAX_ATTEMPTS } };
  return {
    queues: {
      [QUEUES.flaky]: posted,
      [QUEUES.delayed]: posted,
      [QUEUES.fifo]: { ...posted, fifo: true },
    },
  };
}
