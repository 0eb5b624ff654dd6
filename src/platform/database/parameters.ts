/** Collects the parameters of a statement that is put together from parts. */
export class Parameters {
  readonly values: unknown[] = [];

  /** Gives the placeholder for a value. */
  add(value: unknown): string {
    return `$${this.values.push(value)}`;
  }
}

/** A timestamp as the API shows it. */
export function iso(expression: string): string {
  return `to_char(${expression} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
}
