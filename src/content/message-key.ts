const UNSAFE = /[^\x20-\x24\x26-\x7e]+|^ | $/g;

/**
 * A message id in a form that fits an HTTP header and a `text` column. Printable ASCII stays as it
 * is; anything else, and `%` itself, is percent-encoded, so distinct ids keep distinct keys.
 */
export function messageKey(id: string): string {
  return id.replace(UNSAFE, (run) => encodeURIComponent(Buffer.from(run).toString()));
}
