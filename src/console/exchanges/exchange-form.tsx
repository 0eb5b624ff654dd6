import { useState, type ReactNode } from 'react';
import { Dialog, type Closable } from '../controls/dialog';
import { CheckField, TextField } from '../controls/fields';
import { refuseTakenName } from '../queues/taken-name';
import { call } from '../rest/client';
import { exchangePath } from '../rest/paths';
import { useChange, useQueues } from '../rest/queries';
import type { Exchange } from '../rest/types';

/** Makes an exchange, or changes the queues of the one that is given. */
export function ExchangeForm({ exchange, close }: Closable & { exchange?: Exchange }): ReactNode {
  const [name, setName] = useState(exchange?.name ?? '');
  const [queues, setQueues] = useState(exchange?.queues ?? []);
  const standard = useQueues().data?.items.filter(({ fifo }) => !fifo) ?? [];
  const action = useChange(async () => {
    if (!exchange) await refuseTakenName('exchanges', name);
    return call('PUT', exchangePath(name), { queues });
  }, close);

  return (
    <Dialog
      title={exchange ? `Queues of ${name}` : 'New exchange'}
      verb={exchange ? 'Save' : 'Create the exchange'}
      {...{ action, close }}
    >
      {!exchange && <TextField label="Name" required value={name} onChange={setName} />}
      <fieldset className="field">
        <legend>Bound queues</legend>
        <small>Each gets a copy of every message. A FIFO queue cannot be bound.</small>
        {standard.map(({ name: queue }) => (
          <CheckField
            key={queue}
            label={queue}
            value={queues.includes(queue)}
            onChange={(isBound) =>
              setQueues(isBound ? [...queues, queue] : queues.filter((other) => other !== queue))
            }
          />
        ))}
      </fieldset>
    </Dialog>
  );
}
