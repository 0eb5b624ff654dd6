const FAULTS: Record<string, string> = {
  invalid: 'The message’s own fault',
  exhausted: 'Ran out of attempts',
  crashed: 'Handling it killed the process',
  operator: 'Given up on while held',
  rejected: 'Rejected by someone else’s consumer',
  expired: 'Expired before delivery',
  overflow: 'The queue was full',
};

/** A cause's id starts with its reason. */
export function faultOf(cause: string): string {
  return FAULTS[cause.split('-')[0] ?? ''] ?? 'No reason was given';
}
