export interface Sql {
  query<Row = unknown>(text: string, parameters?: unknown[]): Promise<Row[]>;
}
