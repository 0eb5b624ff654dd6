import { lazy, Suspense, type ReactNode } from 'react';
import type { CodeProps } from './code-mirror';

// It is half of the console's weight, and the overview does not need it.
const CodeMirror = lazy(() => import('./code-mirror'));

export function Code(props: CodeProps): ReactNode {
  return (
    <div className={props.onChange ? 'code editable' : 'code'}>
      <Suspense fallback={<div className="skeleton" />}>
        <CodeMirror {...props} />
      </Suspense>
    </div>
  );
}
