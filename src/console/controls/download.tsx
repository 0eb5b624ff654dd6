import type { ReactNode } from 'react';
import { download } from '../rest/client';
import { ActionButton } from './actions';

/** A plain link could not carry the token. */
export function DownloadButton({
  words,
  path,
  name,
}: Record<'words' | 'path' | 'name', string>): ReactNode {
  async function act(): Promise<undefined> {
    const content = await download(path);
    // Typed as plain bytes, so that the browser saves it and never shows or runs it.
    const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
    Object.assign(document.createElement('a'), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return <ActionButton changesNothing {...{ words, act }} />;
}
