import { brotliDecompressSync, unzipSync, type ZlibOptions } from 'node:zlib';

export interface ContentLabels {
  contentType?: string;
  contentEncoding?: string;
}

export interface Content extends ContentLabels {
  body: Buffer;
}

type Decompress = (body: Buffer, options: ZlibOptions) => Buffer;

export const DECOMPRESSORS: Record<Compression, Decompress> = {
  gzip: unzipSync,
  deflate: unzipSync,
  br: brotliDecompressSync,
};

export type Compression = 'gzip' | 'deflate' | 'br';

export interface Encoding {
  compression?: Compression;
  charset?: string;
}

const COMPRESSION = /^(?:x-)?(gzip|deflate|br)$/;
const NO_ENCODING = /^(|identity|binary|8bit|7bit|none)$/;
const CHARSET_PARAMETER = /;\s*charset\s*=\s*"?([^";\s]+)/i;

/**
 * AMQP's content encoding is free text. Producers put a compression there (`gzip`), or a charset
 * (`UTF-8`), or both (Spring's `gzip:UTF-8`).
 */
export function encodingOf({ contentType, contentEncoding }: ContentLabels): Encoding {
  const encoding: Encoding = {};
  if (!contentType && !contentEncoding) return encoding;
  for (const part of contentEncoding?.toLowerCase().split(/[:,]/) ?? []) {
    const name = part.trim();
    const compression = COMPRESSION.exec(name)?.[1] as Compression | undefined;
    if (compression) encoding.compression = compression;
    else if (!NO_ENCODING.test(name)) encoding.charset = name;
  }
  const declared = contentType && CHARSET_PARAMETER.exec(contentType)?.[1];
  if (declared) encoding.charset = declared.toLowerCase();
  return encoding;
}
