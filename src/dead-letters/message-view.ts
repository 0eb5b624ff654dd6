import { isUtf8 } from 'node:buffer';
import { Injectable } from '@nestjs/common';
import { isSealed, Keyring } from '../message/content/keyring';
import type { Properties } from '../message/properties';
import { viewOfProperties, type PropertiesView } from '../message/properties-view';
import { storableText } from '../policy/failure';
import type { Original } from './originals';
import { readableText } from './search-text';
import { contentOfDeadLetter } from './stored-content';

const SAMPLE_LENGTH = 4000;

/** Every stored body, header and error that the API shows passes through here, to be decrypted and decoded. */
@Injectable()
export class MessageView {
  constructor(private readonly keyring: Keyring) {}

  /** An encrypted queue's `error` says little. Pass its sealed form too, to show it in full. */
  error(error: string, sealedError?: string): string {
    return (sealedError && this.keyring.openText(sealedError)) ?? error;
  }

  patch({ patch, sealedPatch }: { patch?: string; sealedPatch?: string }): string | null {
    if (sealedPatch === undefined) return patch ?? null;
    return this.keyring.openText(sealedPatch) ?? '(encrypted with a key that is missing)';
  }

  properties(stored: Properties): PropertiesView {
    return viewOfProperties(stored);
  }

  /** Throws if the body is encrypted and its key is missing. So does `text`. */
  bytes(stored: Buffer): Buffer {
    return this.keyring.open(stored);
  }

  text({ body, properties }: Pick<Original, 'body' | 'properties'>): string | null {
    return readableText(contentOfDeadLetter({ body: this.bytes(body), properties }));
  }

  /** Its text if it has any, and otherwise its bytes. Null if its key is missing. */
  body({ body: stored, properties }: Pick<Original, 'body' | 'properties'>): {
    body: string | null;
    encoding: 'utf8' | 'base64';
  } {
    const body = this.keyring.tryOpen(stored);
    const text = body ? this.text({ body, properties }) : null;
    return text === null
      ? { body: body?.toString('base64') ?? null, encoding: 'base64' }
      : { body: text, encoding: 'utf8' };
  }

  /** One line from the `start` of a body of `size` bytes. Null if it is binary or encrypted. */
  preview(start: Buffer, size: number): string | null {
    // The cut can fall inside a character.
    const whole = start.toString().replace(/\uFFFD$/, '');
    const text = whole.replace(/\s+/g, ' ');
    return /[\p{Cc}\uFFFD]/u.test(text) ? null : text + (size > start.length ? '…' : '');
  }

  /** The start of a body's text, or of its patched form, for a dry run. Null if it cannot be read. */
  sample(original: Original, patched?: Buffer): string | null {
    const body = this.keyring.tryOpen(original.body);
    const text = patched?.toString() ?? (body ? this.text({ ...original, body }) : null);
    return text && storableText(text, SAMPLE_LENGTH);
  }

  /** A body whose key is missing is exported as it is stored, and marked `encrypted`. */
  exported(stored: Buffer): { encrypted?: true; encoding: string; body: string } {
    const body = this.keyring.tryOpen(stored) ?? stored;
    const encoding = isUtf8(body) ? 'utf8' : 'base64';
    return { encrypted: isSealed(body) || undefined, encoding, body: body.toString(encoding) };
  }
}
