import { quote } from '../message/content/content-error';
import { BadMessageError } from '../policy/errors';

const MAX_PRICE_DIGITS = 60;

const CLEAN = /^(?:0|[1-9]\d*)(?:\.\d+)?$/;
const DECIMAL = /^(\d*)(?:[.,](\d*))?(?:e([+-]?\d+))?$/i;
/** 1234 to some and 1.234 to others. */
const AMBIGUOUS = /^[1-9]\d{0,2},\d{3}$/;
/** 1,234.50 or 1.234,50 or 1 234,50: groups of three, then perhaps a different mark. */
const GROUPED = /^([1-9]\d{0,2}([.,'’ \u00a0\u202f])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/;

/** A price as PostgreSQL will print it: the same digits, with a point and no exponent. */
export function readPrice(written: string): string {
  if (written.length <= MAX_PRICE_DIGITS && CLEAN.test(written)) return written;
  const refuse = (problem: string): never => {
    throw new BadMessageError(`sale.price ${quote(written)} ${problem}`);
  };
  const tooLong = `has more than the limit of ${MAX_PRICE_DIGITS} digits`;

  const text = written.trim();
  if (text.length > 2 * MAX_PRICE_DIGITS) return refuse(tooLong);
  const unsigned = text.replace(/^[+−-]/, '');
  if (AMBIGUOUS.test(unsigned)) {
    return refuse(
      'is ambiguous: the comma may separate thousands or decimals; use a decimal point and no grouping',
    );
  }

  const [, whole = '', fraction = '', exponent = '0'] =
    DECIMAL.exec(unsigned) ?? DECIMAL.exec(ungroup(unsigned)) ?? [];
  if (whole + fraction === '') return refuse('is not a decimal number');
  if (/^[−-]/.test(text) && /[1-9]/.test(whole + fraction)) return refuse('is negative');
  if (Math.abs(Number(exponent)) > 2 * MAX_PRICE_DIGITS) return refuse(tooLong);

  const price = placePoint(whole + fraction, whole.length + Number(exponent));
  return price.replace('.', '').length > MAX_PRICE_DIGITS ? refuse(tooLong) : price;
}

function ungroup(text: string): string {
  const [, whole, , fraction = ''] = GROUPED.exec(text) ?? [];
  return whole ? `${whole.replace(/\D/g, '')}.${fraction}` : text;
}

function placePoint(digits: string, position: number): string {
  const padded = '0'.repeat(Math.max(0, -position)) + digits.padEnd(position, '0');
  const whole = padded.slice(0, Math.max(0, position)).replace(/^0+/, '') || '0';
  const fraction = padded.slice(Math.max(0, position));
  return fraction ? `${whole}.${fraction}` : whole;
}
