import { useState, type ReactNode } from 'react';

interface Props<Data> {
  query: { data: Data | undefined; error: Error | null; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** A query with no data forgets its error at each new try, and the page would flicker. */
export function useLastError({
  data,
  error,
}: {
  data: unknown;
  error: Error | null;
}): Error | null {
  const [lastError, setLastError] = useState(error);
  if (error !== lastError && (error || data !== undefined)) setLastError(error);
  return lastError;
}

/** What was read; or that it is on its way; or why it is missing or old. */
export function Loaded<Data>({
  query: { data, error, refetch },
  children,
}: Props<Data>): ReactNode {
  const lastError = useLastError({ data, error });

  return (
    <>
      {lastError && (
        <div className="unread" role="status">
          <span>
            <strong>
              {data === undefined ? 'This cannot be read.' : 'This may be out of date.'}
            </strong>{' '}
            {lastError.message}
          </span>
          <button type="button" onClick={() => void refetch()}>
            Try again
          </button>
        </div>
      )}
      {data !== undefined
        ? children(data)
        : !lastError && <div className="skeleton" role="status" aria-label="Loading" />}
    </>
  );
}
