/**
 * Turns rows into the parallel arrays that `unnest` takes, so a batch is a single statement. A column
 * is the name of a field, or a function of the row.
 */
export function columnsOf<Row>(
  rows: Row[],
  ...columns: (keyof Row | ((row: Row) => unknown))[]
): unknown[][] {
  return columns.map((column) =>
    rows.map(typeof column === 'function' ? column : (row) => row[column]),
  );
}

/**
 * Many bodies as one binary parameter, to be cut apart with `substring(bytes FROM start FOR size)`.
 * A `bytea[]` would travel as hex text, at several times the memory.
 */
export function joinBodies(bodies: Buffer[]): [bytes: Buffer, starts: number[], sizes: number[]] {
  const sizes = bodies.map(({ length }) => length);
  let next = 1;
  const starts = sizes.map((size) => (next += size) - size);
  const [only] = bodies;
  return [only && bodies.length === 1 ? only : Buffer.concat(bodies), starts, sizes];
}

/**
 * `unnest` over array parameters, numbered from `first`. Their length is kept from the planner, which
 * then looks each row up by its key. Shown it, the planner scans any table that looked small when it
 * was last analysed, and a table that fills in a minute always does.
 */
export function unnestForLookup(first: number, ...types: string[]): string {
  return `unnest(${types.map((type, index) => `(SELECT $${first + index}::${type}[])`).join(', ')})`;
}

/**
 * An array parameter as PostgreSQL's text for it, where JSON's spelling is the same. `pg` quotes one
 * element at a time, which takes several times as long.
 */
export function encodeParameter(parameter: unknown): unknown {
  if (
    !Array.isArray(parameter) ||
    parameter.some((item) => typeof item === 'object' && item !== null)
  )
    return parameter;
  const json = JSON.stringify(parameter);
  return /\\[^"\\]/.test(json) ? parameter : `{${json.slice(1, -1)}}`;
}
