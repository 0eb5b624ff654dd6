import fc from 'fast-check';
import { BadMessageError } from '../policy/errors';
import { readPrice } from './price';
import { readSale } from './read-sale';

const read = (body: string | Buffer, contentType?: string) =>
  readSale({ body: Buffer.from(body), contentType });

it.each([
  [' 110.10 ', '110.10'],
  ['110,10', '110.10'],
  ['0,125', '0.125'],
  ['1234,567', '1234.567'],
  ['1.234', '1.234'],
  ['1.234,50', '1234.50'],
  ['1,234.50', '1234.50'],
  ['1\u00a0234,5', '1234.5'],
  ['1,234,567', '1234567'],
  ['+007.50', '7.50'],
  ['.5', '0.5'],
  ['1E+3', '1000'],
  ['1.50e-3', '0.00150'],
  ['-0.00', '0.00'],
])('reads the price %j as %s', (written, price) => {
  expect(readPrice(written)).toBe(price);
});

it.each<readonly [string, RegExp]>([
  ['1,234', /ambiguous/],
  ['-1', /negative/],
  ['1e999999999', /digits/],
  ['9'.repeat(61), /digits/],
  ...['', '.', '$5', '5 EUR', 'NaN', 'Infinity', '0x10', '1.2.3', '1,23,4', '1 2', '١٢'].map(
    (text) => [text, /not a decimal/] as const,
  ),
])('refuses the price %j', (written, cause) => {
  expect(() => readPrice(written)).toThrow(cause);
});

it.each<[string, (text: string) => Buffer]>([
  ['us-ascii', (text) => Buffer.from(text)],
  ["'utf_8'", (text) => Buffer.from(text)],
  ['utf-8-sig', (text) => Buffer.from(`\ufeff${text}`)],
  ['latin-1', (text) => Buffer.from(text, 'latin1')],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('reads a body labelled charset=%s', (charset, encode) => {
  const body = encode('{"sale":{"itemName":"Café","price":1}}');
  expect(read(body, `application/json; charset=${charset}`).itemName).toBe('Café');
});

it('keeps every digit, as a string or a number', () => {
  const price = fc.stringMatching(/^(0|[1-9]\d{0,25})(\.\d{1,25})?$/);
  fc.assert(
    fc.property(price, fc.constantFrom('', '"'), (digits, quote) => {
      expect(read(`{"sale":{"itemName":"x","price":${quote}${digits}${quote}}}`).price).toBe(
        digits,
      );
    }),
    { seed: 1 },
  );
});

it.each([
  '{"Sale":{"ItemName":"Café","Price":"1.0"}}',
  '{"sale":{"item_name":" Café\\n","price":1.0,"till":{"id":1}},"at":1}',
  '{"pattern":"made","data":{"sale":{"itemName":"Café","price":"1.0"}}}',
  '{\r\n\t"sale": {"itemName":"Café","item_name":"Café","price":"1,0"}\r\n}\r\n',
])('accepts %s', (body) => {
  expect(read(body)).toEqual({ itemName: 'Café', price: '1.0' });
});

it('reads the euro sign of windows-1252', () => {
  const body = Buffer.from('{"sale":{"itemName":"\x80","price":1}}', 'latin1');
  expect(read(body, 'text/plain; charset="Windows-1252"').itemName).toBe('€');
});

it.each([
  ['{"sale":{"itemName":"a","item_name":"b","price":1}}', /itemName is ambiguous/],
  ['{"sale":{"itemName":"a","price":1,"price":2}}', /Duplicate key/],
  ['{"sale":{"itemName":"\\ud800","price":1}}', /surrogate/],
  ['{"sale":{"itemName":"a","price":{"__proto__":1}}}', /is an object/],
  ['{"sale":"{\\"price\\":1}"}', /sale is JSON encoded twice/],
  ['{"itemName":"a","price":1}', /belong inside/],
  ['[[],{"sale":{}},{}]', /Celery envelope/],
])('refuses %s', (body, cause) => {
  expect(() => read(body)).toThrow(cause);
});

it('answers any input with a sale or a named cause', () => {
  const fields = fc.record({
    itemName: fc.jsonValue(),
    price: fc.oneof(fc.jsonValue(), fc.stringMatching(/^[\d.,e +-]{0,12}$/)),
  });
  const input = fc.oneof(
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    fc.json(),
    fields.map((sale) => JSON.stringify({ sale })),
  );
  fc.assert(
    fc.property(input, (body) => {
      try {
        return /^\d+(\.\d+)?$/.test(read(body).price);
      } catch (error) {
        return error instanceof BadMessageError;
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});
