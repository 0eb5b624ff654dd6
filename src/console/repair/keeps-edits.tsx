import { useState, type ReactNode } from 'react';
import { Dialog, type Closable } from '../controls/dialog';

interface Props extends Closable {
  hasEdits: boolean;
  /** The dialog to protect, given the way to close it. */
  children: (close: () => void) => ReactNode;
}

/** Asks before Escape or Close throws away what was typed in an editor. */
export function KeepsEdits({ hasEdits, close, children }: Props): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const leave = hasEdits ? () => setAsking(true) : close;
  return (
    <>
      <div
        className="boxless"
        // The key itself is stopped, since a browser may close a dialog whatever its `cancel` handler says.
        onKeyDown={(event) => {
          if (event.key !== 'Escape' || !hasEdits) return;
          event.preventDefault();
          leave();
        }}
      >
        {children(leave)}
      </div>
      {isAsking && (
        <Dialog
          isDangerous
          title="Throw away your edit?"
          verb="Throw it away"
          action={{ mutate: close, isPending: false, error: null }}
          back={() => setAsking(false)}
          close={() => setAsking(false)}
        >
          <p>It has not been sent, and is kept nowhere else.</p>
        </Dialog>
      )}
    </>
  );
}
