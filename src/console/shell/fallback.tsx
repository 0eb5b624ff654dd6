import { Component, type ReactNode } from 'react';
import { Callout } from '../controls/callout';

interface State {
  error?: unknown;
}

/** React blanks the whole page when drawing throws, as it may on an answer of another version. */
export class Fallback extends Component<{ children: ReactNode }, State> {
  override state: State = {};

  static getDerivedStateFromError(error: unknown): State {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    if (!error) return this.props.children;
    return (
      <Callout
        tone="bad"
        title="This page cannot be shown"
        actions={<button onClick={() => location.reload()}>Load it again</button>}
      >
        The service may have been upgraded since the console was loaded.
        {error instanceof Error && <code className="reason">{error.message}</code>}
      </Callout>
    );
  }
}
