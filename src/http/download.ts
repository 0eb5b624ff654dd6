import type { Readable, Writable } from 'node:stream';
import { StreamableFile } from '@nestjs/common';

/** Never under a message's own content type, or a browser would run a body that is HTML. */
export function download(
  content: Buffer | Readable,
  filename: string,
  type = 'application/octet-stream',
): StreamableFile {
  const file = new StreamableFile(content as Readable, {
    type,
    disposition: `attachment; filename="${filename}"`,
  });
  // Nest would end the response as usual, and half a file would pass for a whole one.
  return file.setErrorHandler(
    (_error, response) => void (response as unknown as Writable).destroy(),
  );
}
