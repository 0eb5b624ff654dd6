import { useSyncExternalStore, type ReactNode } from 'react';
import { formatRoughDuration } from '../../common/duration';

export const CLOCK = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

const ticks = new EventTarget();
setInterval(() => ticks.dispatchEvent(new Event('tick')), 1000);

function everySecond(listener: () => void): () => void {
  ticks.addEventListener('tick', listener);
  return () => ticks.removeEventListener('tick', listener);
}

export function Clock({ at }: { at: string }): ReactNode {
  return (
    <time dateTime={at} title={at}>
      {CLOCK.format(new Date(at))}
    </time>
  );
}

export function Since({ at }: { at: string | undefined }): ReactNode {
  return (
    at && (
      <span aria-live="off">
        Since <Clock at={at} />, <Relative at={at} />.{' '}
      </span>
    )
  );
}

/** The time, rounded up to a second. It draws its component again each second. */
export function useNow(): number {
  return useSyncExternalStore(everySecond, () => Math.ceil(Date.now() / 1000) * 1000);
}

/** `3m ago` or `in 3m`, kept up to date. */
export function Relative({ at }: { at: string }): ReactNode {
  const exact = useNow() - Date.parse(at);
  // Seconds that tick beside minutes would keep a table's columns moving.
  const age = Math.abs(exact) < 60_000 ? exact : exact - (exact % 60_000);
  return (
    <time dateTime={at} title={`${CLOCK.format(new Date(at))} (${at})`}>
      {age < 0 ? `in ${formatRoughDuration(-age)}` : `${formatRoughDuration(age)} ago`}
    </time>
  );
}
