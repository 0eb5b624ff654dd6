const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
/** More than any integer, time or amount of money has, so 1e999999999 is never written out. */
const MAX_DIGITS = 40;

/** A number as `digits` times ten to the `power`, with no zero at either end of the digits. */
export interface Decimal {
  isNegative: boolean;
  /** Empty for zero. */
  digits: string;
  power: number;
}

export function parseDecimal(text: string): Decimal | undefined {
  const [, sign, whole = '', fraction = '', exponent = '0'] = DECIMAL.exec(text.trim()) ?? [];
  const all = whole + fraction;
  if (all === '') return undefined;
  let end = all.length;
  while (all[end - 1] === '0') end--;
  const digits = all.slice(0, end).replace(/^0+/, '');
  if (digits === '') return { isNegative: false, digits, power: 0 };
  return { isNegative: sign === '-', digits, power: Number(exponent) + whole.length - end };
}

export function isSameDecimal(one: Decimal, other: Decimal | undefined): boolean {
  return (
    one.digits === other?.digits && one.power === other.power && one.isNegative === other.isNegative
  );
}

/** How many units make the number, where `perOne` of them make 1. A half is rounded away from zero. */
export function countUnits(
  { isNegative, digits, power }: Decimal,
  perOne: bigint,
): { count: bigint; isExact: boolean } | undefined {
  if (digits.length > 2 * MAX_DIGITS || Math.abs(digits.length + power) > MAX_DIGITS)
    return undefined;
  const scaled = BigInt(digits) * perOne * 10n ** BigInt(Math.max(power, 0));
  const divisor = 10n ** BigInt(Math.max(-power, 0));
  const size = (scaled + divisor / 2n) / divisor;
  return { count: isNegative ? -size : size, isExact: scaled % divisor === 0n };
}
