import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { Code } from '../bodies/code';
import { jsonMistake } from '../bodies/json-text';
import { Callout, Mistake } from '../controls/callout';
import { Choice, SelectField, TextField } from '../controls/fields';
import { Form } from '../controls/form';
import { useFields } from '../controls/use-fields';
import { useChange } from '../rest/queries';
import { requireUnits } from '../wording/mistakes';
import { FIRST_SALE, SALES_QUEUE } from './first-sale';
import { useSend } from './use-send';

export interface Recipient {
  name: string;
  fifo: boolean;
  /** In the API. */
  path: string;
  /** In the console. */
  page: string;
}

const JSON_TYPE = 'application/json';
const FORMATS = [
  [JSON_TYPE, 'JSON'],
  ['text/plain', 'Text'],
  ['text/csv', 'CSV'],
] as const;

function readHeaders(text: string): unknown {
  if (text.trim() === '') return undefined;
  if (jsonMistake(text))
    throw new Error('Write the headers as a JSON object, such as {"source": "console"}');
  // Where the browser can, a number is sent as it was typed: `2.0` is a double, and 19 digits stay.
  const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown };
  return JSON.parse(text, (_, value: unknown, context?: { source: string }) =>
    typeof value === 'number' && rawJSON && context ? rawJSON(context.source) : value,
  );
}

export function SendForm({
  recipients,
  initial,
}: {
  recipients: Recipient[];
  initial: string;
}): ReactNode {
  const [{ to, body, contentType, headers, groupId, ...optional }, field] = useFields({
    to: initial,
    body: initial.endsWith(`/${SALES_QUEUE}`) ? FIRST_SALE : '',
    contentType: JSON_TYPE,
    headers: '',
    groupId: '',
    id: '',
    delay: '',
    ttl: '',
  });
  const recipient = recipients.find(({ path }) => path === to);
  const isJson = contentType === JSON_TYPE;
  const mistake = isJson && body !== '' && jsonMistake(body);

  const post = useSend();
  const send = useChange(async ({ name, path, page, fifo }: Recipient) => {
    requireUnits({ delay: optional.delay, ttl: optional.ttl });
    const given = Object.entries({ ...optional, groupId: fifo ? groupId : '' }).filter(
      ([, value]) => value !== '',
    );
    const message = {
      body,
      contentType,
      headers: readHeaders(headers),
      ...Object.fromEntries(given),
    };
    const { messages } = await post(path, message);
    return { name, page, ...messages[0] };
  });

  return (
    <Form
      className="card stack padded narrow"
      submit={() => recipient && send.mutate(recipient)}
      isPending={send.isPending}
    >
      <SelectField
        label="To"
        options={[
          ['', 'Choose a queue or an exchange'],
          ...recipients.map(({ path, name }) => [path, name] as const),
        ]}
        {...field('to')}
      />
      <div className="field">
        <div className="row apart">
          <h2>Body</h2>
          <Choice<string> label="Format" options={FORMATS} {...field('contentType')} />
        </div>
        <Code label="Body" isJson={isJson} text={body} onChange={field('body').onChange} />
        <small className={mistake ? 'alarming' : undefined}>
          {mistake
            ? `This is not JSON, but you can send it: ${mistake}`
            : `One message, exactly as written, as ${contentType}.`}
        </small>
      </div>
      <div className="halves">
        <TextField
          label="Delay"
          placeholder="The queue’s own"
          hint="Such as 30s, 15m or 2d."
          {...field('delay')}
        />
        <TextField label="Time to live" placeholder="The queue’s own" {...field('ttl')} />
        <TextField label="Message id" placeholder="A random one" {...field('id')} />
        <TextField label="Headers" placeholder='{"source": "console"}' {...field('headers')} />
        {recipient?.fifo && (
          <TextField label="Group" hint="Order is kept within a group." {...field('groupId')} />
        )}
      </div>
      <Mistake error={send.error} />
      <div className="live" role="status">
        {send.data && (
          <Callout
            tone={send.data.repeat ? 'warn' : 'good'}
            title={send.data.repeat ? 'Dropped as a repeat' : `Sent to ${send.data.name}`}
            actions={
              <Link className="button" href={send.data.page}>
                Open it
              </Link>
            }
          >
            <code>{send.data.id}</code>
            {send.data.repeat &&
              ` was sent to ${send.data.name} in the last 5 minutes. If this is a new message, give it another id.`}
          </Callout>
        )}
      </div>
      <div className="row end">
        <button className="primary" disabled={!recipient} aria-busy={send.isPending}>
          Send
        </button>
      </div>
    </Form>
  );
}
