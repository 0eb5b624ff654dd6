import fc from 'fast-check';
import { fromPlain, toPlain, type Properties } from '../properties';
import { untyped, mapTable } from './fields';
import { isEncodedHeader, readHeaders } from './read-fields';
import { FieldWriter } from './write-fields';

// These build AMQP's bytes by hand, so that the reader and the writer cannot agree on a mistake.
const bytes = (constraints: { minLength?: number; maxLength?: number }) =>
  fc.uint8Array(constraints).map((array) => Buffer.from(array));
const tagged = (tag: string, ...parts: Buffer[]) => Buffer.concat([Buffer.from(tag), ...parts]);
const sized = (tag: string, content: Buffer) => {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(content.length);
  return tagged(tag, length, content);
};
const entry = (name: Buffer, field: Buffer) =>
  Buffer.concat([Buffer.from([name.length]), name, field]);

const SIZES = { b: 1, B: 1, s: 2, u: 2, I: 4, i: 4, l: 8, L: 8, T: 8, D: 5, V: 0 };
const NAMES = ['a', '!', 'value', '__proto__', 'é', '\uFFFD', ''].map((name) => Buffer.from(name));
const name = fc.constantFrom(...NAMES, Buffer.from([0x6e, 0xff]));

const { table } = fc.letrec<{ table: Buffer; field: Buffer }>((tie) => ({
  table: fc
    .uniqueArray(fc.tuple(name, tie('field')), { selector: ([key]) => key, maxLength: 4 })
    .map((entries) => Buffer.concat(entries.map(([key, field]) => entry(key, field)))),
  field: fc.oneof(
    { maxDepth: 4 },
    ...Object.entries(SIZES).map(([tag, size]) =>
      bytes({ minLength: size, maxLength: size }).map((value) => tagged(tag, value)),
    ),
    fc.integer({ min: 0, max: 255 }).map((low) => tagged('l', Buffer.alloc(7), Buffer.from([low]))),
    fc
      .oneof(fc.double(), fc.constantFrom(2, -0, 2 ** 63, Infinity))
      .map((value) => tagged('d', Buffer.from(new Float64Array([value]).buffer).reverse())),
    fc.float().map((value) => tagged('f', Buffer.from(new Float32Array([value]).buffer).reverse())),
    fc.constantFrom(tagged('t\0'), tagged('t\x01')),
    fc.constantFrom('bytes', 'table', 'int8', 'é').map((text) => sized('S', Buffer.from(text))),
    bytes({}).map((value) => sized('S', value)),
    bytes({}).map((value) => sized('x', value)),
    tie('table').map((entries) => sized('F', entries)),
    fc.array(tie('field'), { maxLength: 3 }).map((fields) => sized('A', Buffer.concat(fields))),
  ),
}));

function storedAndWritten(encoded: Buffer) {
  const fields = readHeaders(encoded, () => true);
  const properties: Properties = { headers: mapTable(fields, untyped), exact: { headers: fields } };
  const { headers, exact } = fromPlain(JSON.parse(JSON.stringify(toPlain(properties))));
  const writer = new FieldWriter();
  writer.headers(headers!, exact!.headers);
  return writer.finish();
}

it('writes the bytes that it read, after they have been stored as JSON', () => {
  fc.assert(
    fc.property(table, (encoded) => storedAndWritten(encoded).equals(encoded)),
    { seed: 1, numRuns: 1000 },
  );
});

it('keeps a header that is nested 5,000 deep', () => {
  let field: Buffer = tagged('V');
  for (let depth = 0; depth < 5000; depth++) field = sized('A', field);
  const encoded = entry(Buffer.from('deep'), field);
  expect(storedAndWritten(encoded).equals(encoded)).toBe(true);
});

it('does not take damaged bytes, or those of another name, for an encoded header', () => {
  const header = (field: Buffer) => entry(Buffer.from('a'), field);
  expect(isEncodedHeader(header(sized('A', tagged('V'))), 'a')).toBe(true);
  expect(isEncodedHeader(header(sized('A', tagged('V'))), 'b')).toBe(false);
  expect(isEncodedHeader(header(sized('A', tagged('I'))), 'a')).toBe(false);
  expect(isEncodedHeader(Buffer.concat([header(tagged('V')), tagged('V')]), 'a')).toBe(false);
});
