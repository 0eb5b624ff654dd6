import { InvalidArgumentError } from 'commander';
import { askForUnit } from '../common/duration';

/** Trimmed, as an id from a file with CRLF line ends keeps its CR through xargs. */
export function parseId(text: string): string {
  const id = text.trim();
  if (/^\d{1,18}$/.test(id)) return id.replace(/^0+(?=\d)/, '');
  throw new InvalidArgumentError('Expected a number from the ID column.');
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${min} to ${max}.`);
  };
}

/** The service checks the rest. */
export function withUnit(text: string): string {
  const request = askForUnit(text);
  if (request) throw new InvalidArgumentError(`Please ${request}.`);
  return text;
}

export function parseKey(text: string): string {
  if (/^[!-~]{1,255}$/.test(text)) return text;
  throw new InvalidArgumentError('Expected up to 255 printable ASCII characters with no spaces.');
}

export function parseRate(text: string): number {
  const rate = Number(text.replace(/\/s$/, ''));
  if (rate >= 0.01 && rate <= 1e6) return rate;
  throw new InvalidArgumentError('Expected messages a second, from 0.01 to 1000000.');
}

export function addHeader(
  text: string,
  headers: Record<string, string> = {},
): Record<string, string> {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Expected NAME=VALUE.');
  if (Object.hasOwn(headers, name)) throw new InvalidArgumentError('That header is given twice.');
  return { ...headers, [name]: value };
}

/** Keeps a second `--queue` from silently replacing the first. */
export function once(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('It can be given only once.');
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text;
}
