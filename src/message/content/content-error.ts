import { BadMessageError } from '../../policy/errors';

/** A body that cannot be used. `kind` lets an HTTP endpoint choose its status. */
export class ContentError extends BadMessageError {
  constructor(
    readonly kind: 'malformed' | 'too-large' | 'unsupported',
    message: string,
  ) {
    super(message);
  }
}

/** Shows a value in an error: quoted, escaped and short. */
export function quote(value: string): string {
  return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
}
