import type { ReactNode } from 'react';

export type Tone = 'good' | 'warn' | 'bad' | 'accent' | 'plain';

interface Props {
  tone: Tone;
  title: string;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Callout({ tone, title, actions, children }: Props): ReactNode {
  return (
    <div className={`callout ${tone}`}>
      <div>
        <strong>{title}</strong>
        {children && <div>{children}</div>}
      </div>
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

export function Mistake({ error }: { error: Error | null }): ReactNode {
  return (
    error && (
      <p className="callout bad" role="alert">
        {error.message}
      </p>
    )
  );
}
