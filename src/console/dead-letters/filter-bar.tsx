import type { ReactNode } from 'react';
import { SelectField, TextField } from '../controls/fields';
import { Form } from '../controls/form';
import { useFields } from '../controls/use-fields';
import { useQueueOptions } from '../queues/queue-options';
import { useFilter } from './filter';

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
        options={useQueueOptions('All queues')}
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
        <Search key={[q, since, until].join('\n')} {...{ q, since, until }} />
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
  return (
    <Form role="search" submit={() => change({ ...values, q: values.q.trim() })}>
      <TextField
        label="Text or id"
        type="search"
        placeholder="In the body, or a message id"
        {...field('q')}
      />
      <TextField label="Since" placeholder="15m, or a date" {...field('since')} />
      <TextField label="Until" placeholder="now" {...field('until')} />
      <button>Search</button>
    </Form>
  );
}
