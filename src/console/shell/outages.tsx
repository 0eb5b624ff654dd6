import type { ReactNode } from 'react';
import { Callout } from '../controls/callout';
import { useLastError } from '../controls/loaded';
import { Relative } from '../controls/time';
import { Findings, isOutage } from '../overview/finding';
import { isUnanswered } from '../rest/client';
import { useVerdict } from '../rest/queries';

/** Shown on every page, since it explains whatever else fails there. */
export function Outages(): ReactNode {
  const verdict = useVerdict();
  const { data, dataUpdatedAt } = verdict;
  const error = useLastError(verdict);
  return (
    <div role="alert" className="stack">
      {error ? (
        <ServiceTrouble error={error}>
          {data && (
            <span aria-live="off">
              What you see was read <Relative at={new Date(dataUpdatedAt).toISOString()} />.
            </span>
          )}
        </ServiceTrouble>
      ) : (
        data && <Findings findings={data.findings.filter(isOutage)} />
      )}
    </div>
  );
}

export function ServiceTrouble({
  error,
  children,
}: {
  error: Error;
  children?: ReactNode;
}): ReactNode {
  const isSilent = isUnanswered(error);
  return (
    <Callout tone="bad" title={isSilent ? error.message : 'The service’s status cannot be read'}>
      {!isSilent && <code className="reason">{error.message}</code>}
      The console keeps trying. {children}
    </Callout>
  );
}
