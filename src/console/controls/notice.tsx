import { useEffect, useState, type ReactNode } from 'react';

interface Options {
  /** It stays until it is dismissed or replaced. */
  isLasting?: boolean;
  action?: ReactNode;
}

type Shown = Options & { words: ReactNode };

const SHOWN_FOR = 6000;
let show: ((notice: Shown) => void) | undefined;

export function announce(words: ReactNode, options: Options = {}): void {
  show?.({ words, ...options });
}

/** What the last action came to. It outlives the page that the action was taken on. */
export function Notice(): ReactNode {
  const [notice, setNotice] = useState<Shown>();
  useEffect(() => {
    show = setNotice;
    if (!notice || notice.isLasting) return;
    const timer = setTimeout(() => setNotice(undefined), SHOWN_FOR);
    return () => clearTimeout(timer);
  }, [notice]);

  return (
    <div className="live" role="status">
      {notice && (
        <div className="notice">
          <span>{notice.words}</span>
          {notice.action}
          <button onClick={() => setNotice(undefined)}>Dismiss</button>
        </div>
      )}
    </div>
  );
}
