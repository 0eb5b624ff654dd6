import { lazy, Suspense, type ReactNode } from 'react';
import type { CodeProps } from './code-mirror';

// CodeMirror is loaded only when needed, as it is half of the console's size.
const CodeMirror = lazy(() => import('./code-mirror').catch(() => ({ default: Plain })));

/** For when the service has gone, or been upgraded, since the page was loaded. */
function Plain({ text }: CodeProps): ReactNode {
  return (
    <>
      <p className="unread">The editor could not be loaded. Load the page again.</p>
      <pre className="command">{text}</pre>
    </>
  );
}

export function Code(props: CodeProps): ReactNode {
  return (
    <div className={props.onChange ? 'code editable' : 'code'}>
      <Suspense fallback={<div className="skeleton" />}>
        <CodeMirror {...props} />
      </Suspense>
    </div>
  );
}
