import type { ReactNode } from 'react';
import { request } from '../rest/client';
import { ActionButton } from './actions';

/** A plain link could not carry the token. */
export function DownloadButton({
  words,
  path,
  name,
}: Record<'words' | 'path' | 'name', string>): ReactNode {
  async function act(): Promise<undefined> {
    const content = await (await request('GET', path)).blob();
    // Under no type that a browser would show or run.
    const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
    Object.assign(document.createElement('a'), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return <ActionButton {...{ words, act }} />;
}
