import { contentOfMessage, type Message } from '../../message/message';
import { withHeaders, type Properties } from '../../message/properties';
import { TOOLS } from '../collect/tools';
import type { Replay } from './replay-records';

type Contents = Pick<Message, 'body' | 'properties'>;

/** The routing key that the message first had. If that was just its queue's name, the destination's. */
export function routingKeyOf({ original: { origin, queue }, destination }: Replay): string {
  const { exchange, routingKey = destination } = origin;
  const isQueueName = !exchange && routingKey === queue;
  // The key was read from a header, which can hold anything.
  return isQueueName || Buffer.byteLength(routingKey) > 255 ? destination : routingKey;
}

/** An edit is plain UTF-8, whatever the original was. */
export function labelledAsEdit(original: Properties): Properties {
  const properties = TOOLS.reduce((labels, tool) => tool.labelEdit?.(labels) ?? labels, original);
  const { contentType, contentEncoding } = properties;
  return {
    ...properties,
    contentType: contentType?.replace(/(;\s*charset\s*=\s*)[^;]*/i, '$1utf-8'),
    contentEncoding: /^utf-?8$/i.test(contentEncoding ?? '') ? contentEncoding : undefined,
  };
}

/** Removes another tool's failure headers and retry counts, or that tool would give a replay no retries. */
export function beforeFailure(failed: Contents): Contents {
  let { body } = failed;
  const changes = {};
  for (const tool of TOOLS) {
    Object.assign(changes, tool.resetHeaders(failed.properties.headers ?? {}));
    body = tool.resetBody?.(contentOfMessage(failed)) ?? body;
  }
  return { body, properties: withHeaders(failed.properties, changes) };
}
