import type { Content } from '../message/content/encoding';
import { contentOfMessage, type Message } from '../message/message';
import { TOOLS } from './collect/tools';

/** A dead letter's body, content type and encoding. Some tools, such as Celery, name the last in a header. */
export function contentOfDeadLetter(message: Pick<Message, 'body' | 'properties'>): Content {
  const content = contentOfMessage(message);
  const { headers = {} } = message.properties;
  for (const tool of TOOLS) {
    const compression = tool.compressionOf?.(headers);
    if (compression) content.contentEncoding = `${compression}:${content.contentEncoding ?? ''}`;
  }
  return content;
}
