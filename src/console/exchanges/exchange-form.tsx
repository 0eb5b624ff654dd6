import { useState, type ReactNode } from 'react';
import { Dialog, type Closable } from '../controls/dialog';
import { CheckField, TextField } from '../controls/fields';
import { useEdit } from '../controls/use-edit';
import { exchangePath } from '../rest/paths';
import { useChange, useQueues } from '../rest/queries';
import type { Exchange } from '../rest/types';

/** Makes an exchange, or changes the queues of the one that is given. */
export function ExchangeForm({ exchange, close }: Closable & { exchange?: Exchange }): ReactNode {
  const [name, setName] = useState(exchange?.name ?? '');
  const [queues, setQueues] = useState(exchange?.queues ?? []);
  const standard = useQueues().data?.items.filter(({ fifo }) => !fifo) ?? [];
  const save = useEdit({
    opened: exchange,
    takeIn(before, present) {
      const bound = present.queues.filter((queue) => !before.queues.includes(queue));
      const unbound = before.queues.filter((queue) => !present.queues.includes(queue));
      setQueues([...new Set([...queues, ...bound])].filter((queue) => !unbound.includes(queue)));
      return [
        ...bound.map((queue) => `They bound ${queue}.`),
        ...unbound.map((queue) => `They unbound ${queue}.`),
      ].join(' ');
    },
  });
  const action = useChange(() => save(exchangePath(name), { queues }), close);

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
