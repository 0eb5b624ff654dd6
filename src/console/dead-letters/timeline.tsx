import type { ReactNode } from 'react';
import { DownloadButton } from '../controls/download';
import { Clock } from '../controls/time';
import { deadLetterPath } from '../rest/paths';
import type { DeadLetter } from '../rest/types';

const OUTCOMES = {
  resolved: 'The target took it.',
  failed: 'It failed again.',
  refused: 'The broker refused it.',
};

export function Timeline({
  letter: { id, history, replayHistory },
}: {
  letter: DeadLetter;
}): ReactNode {
  const replays = replayHistory.map(({ number, at, destination, edited, messageId, outcome }) => ({
    round: number,
    at,
    tone: outcome === 'resolved' ? 'good' : 'accent',
    title: `Replay ${number}${edited ? ', edited' : ''}`,
    detail: (
      <>
        <p>
          To {destination}
          {messageId && (
            <>
              {' '}
              as <code>{messageId}</code>
            </>
          )}
          . {outcome && OUTCOMES[outcome]}
        </p>
        {edited && (
          <DownloadButton
            words="Download the edit"
            path={`${deadLetterPath(id)}/body?replay=${number}`}
            name={`dead-letter-${id}-replay-${number}.bin`}
          />
        )}
      </>
    ),
  }));
  const attempts = history.map(({ at, error, replay }, index) => ({
    round: replay,
    at,
    tone: 'bad',
    title: `Attempt ${index + 1} failed`,
    detail: <p>{error === history[index - 1]?.error ? 'The same error.' : error}</p>,
  }));
  // By replay number and not by time, as attempts and replays are stamped by different clocks.
  const events = [...replays, ...attempts].sort((one, other) => one.round - other.round);
  if (events.length === 0) return <p className="padded quiet">No attempt was recorded.</p>;

  return (
    <ol className="timeline">
      {events.map(({ at, tone, title, detail }) => (
        <li key={title} className={tone}>
          <div>
            <strong>{title}</strong> <Clock at={at} />
          </div>
          {detail}
        </li>
      ))}
    </ol>
  );
}
