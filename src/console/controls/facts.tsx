import type { ReactNode } from 'react';

interface Props {
  /** Those with no value are left out. */
  facts: Record<string, ReactNode>;
  /** `figures` are large and side by side; `raw` is for names that come from a message. */
  look?: 'list' | 'figures' | 'raw';
}

export function Facts({ facts, look = 'list' }: Props): ReactNode {
  return (
    <dl className={`facts ${look}`}>
      {Object.entries(facts)
        .filter(([, value]) => value !== undefined && value !== null && value !== false)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
