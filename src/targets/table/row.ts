/** Text, so that no number passes through a float. Undefined leaves the column to its default. */
export type Cell = string | null | undefined;

export interface Row {
  /** The message id, as `messageKey` gives it. */
  key: string;
  cells: Cell[];
}

export function filledOf({ cells }: Row): boolean[] {
  return cells.map((cell) => cell !== undefined);
}
