/** The name that `given` is most likely a slip for, if any is close enough. */
export function nearest(given: string, names: string[]): string | undefined {
  const wanted = given.toLowerCase();
  const allowed = Math.max(2, wanted.length / 3);
  return names
    .map((name) => ({ name, distance: editDistance(wanted, name.toLowerCase()) }))
    .filter(({ name, distance }) => distance <= allowed || name.toLowerCase().includes(wanted))
    .sort((one, other) => one.distance - other.distance)[0]?.name;
}

/** Adding, dropping or replacing a character is one edit, and so is swapping two neighbours. */
function editDistance(one: string, other: string): number {
  const table: number[][] = [];
  const at = (line: number, column: number): number => table[line]?.[column] ?? Infinity;
  for (let line = 0; line <= one.length; line++) {
    const row = [line];
    table.push(row);
    for (let column = 1; column <= other.length; column++) {
      const isSwap = one[line - 1] === other[column - 2] && one[line - 2] === other[column - 1];
      row.push(
        Math.min(
          at(line - 1, column) + 1,
          at(line, column - 1) + 1,
          at(line - 1, column - 1) + Number(one[line - 1] !== other[column - 1]),
          isSwap ? at(line - 2, column - 2) + 1 : Infinity,
        ),
      );
    }
  }
  return at(one.length, other.length);
}
