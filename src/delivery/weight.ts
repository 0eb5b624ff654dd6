import { encodingOf } from '../message/content/encoding';
import type { Message } from '../message/message';

/** The most that deflate can shrink its input by. */
const MAX_COMPRESSION_RATIO = 1032;

/** The memory that handling a message may take, in bytes. */
export function weightOf({ body, properties }: Message): number {
  const isCompressed = properties.contentEncoding && encodingOf(properties).compression;
  return body.length * (isCompressed ? MAX_COMPRESSION_RATIO : 1);
}
