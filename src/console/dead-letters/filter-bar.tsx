import type { ReactNode } from 'react';
import { SelectField, TextField } from '../controls/fields';
import { Form } from '../controls/form';
import { useFields } from '../controls/use-fields';
import { refreshAll } from '../rest/queries';
import { useFilter } from './filter';
import { toInstant, toLocal } from './local-time';
import { useQueueNames } from './queue-names';
import { TimeField } from './time-field';

const STATUSES = [
  ['', 'Open'],
  ['replayed', 'Replayed'],
  ['resolved', 'Resolved'],
  ['discarded', 'Discarded'],
] as const;

export function QueueAndStatus(): ReactNode {
  const [{ queue = '', status = '' }, change] = useFilter();
  return (
    <>
      <SelectField
        label="Queue"
        options={useQueueNames('All queues')}
        value={queue}
        onChange={(queue) => change({ queue })}
      />
      <SelectField
        label="Status"
        options={STATUSES}
        value={status === 'open' ? '' : status}
        onChange={(status) => change({ status })}
      />
    </>
  );
}

export function FilterBar(): ReactNode {
  const [{ q = '', since = '', until = '', queue, status, ...others }, change] = useFilter();
  return (
    <>
      <div className="filters">
        <Search
          key={[q, since, until].join('\n')}
          q={q}
          since={toLocal(since)}
          until={toLocal(until)}
        />
        <QueueAndStatus />
      </div>
      <div className="row">
        {Object.entries(others).map(([name, value]) => (
          <span key={name} className="chip">
            {name} <code>{value}</code>
            <button
              className="subtle"
              aria-label={`Remove the filter on ${name}`}
              onClick={() => change({ [name]: '' })}
            >
              Remove
            </button>
          </span>
        ))}
      </div>
    </>
  );
}

/** Searches on submit, not on each key: part of a word makes the service read every dead letter. */
function Search(initial: Record<'q' | 'since' | 'until', string>): ReactNode {
  const [, change] = useFilter();
  const [values, field] = useFields(initial);
  function search(): void {
    // The address gets times with their zone, so that a link means the same to whoever opens it.
    const { q, since, until } = values;
    change({ q: q.trim(), since: toInstant(since, 'since'), until: toInstant(until, 'until') });
    // The same search again leaves the address as it is, and would read nothing.
    setTimeout(refreshAll);
  }
  return (
    <Form role="search" submit={search}>
      <TextField
        label="Text or id"
        type="search"
        placeholder="In the body, or a message id"
        {...field('q')}
      />
      <TimeField label="Since" placeholder="15m, or a date" {...field('since')} />
      <TimeField label="Until" placeholder="now" {...field('until')} />
      <button>Search</button>
    </Form>
  );
}
