export function plain(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A filter or an audit entry's details, on one line. */
export function fieldsLine(fields: object): string {
  return Object.entries(fields)
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]: [string, unknown]) => {
      if (Array.isArray(value))
        return `${name}: ${value.slice(0, 5).map(plain).join(', ')}${value.length > 5 ? ', …' : ''}`;
      return `${name}: ${value instanceof Object ? `(${fieldsLine(value)})` : plain(value)}`;
    })
    .join(' · ');
}
