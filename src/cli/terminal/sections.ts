import { fields, indented } from './table';

/** Nothing if there is no content. */
export function section(title: string, content: string): string {
  return content && `${title}\n${indented(content)}`;
}

export function valuesOf(record: Record<string, unknown>): string {
  return fields(
    Object.entries(record).map(([name, value]) => [
      name,
      typeof value === 'string' ? value : JSON.stringify(value),
    ]),
  );
}
