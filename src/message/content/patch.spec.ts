import { Patch } from './patch';

const apply = (patch: string, json = '{"a":{"n":1.10},"list":[1e3,9007199254740993]}') =>
  new Patch(`[${patch}]`).apply(json);

it.each([
  [
    '{"op":"copy","from":"/a/n","path":"/list/-"}',
    '{"a":{"n":1.10},"list":[1e3,9007199254740993,1.10]}',
  ],
  ['{"op":"move","from":"/list","path":""}', '[1e3,9007199254740993]'],
  ['{"op":"test","path":"/a/n","value":1.1},{"op":"remove","path":"/list"}', '{"a":{"n":1.10}}'],
  [
    '{"op":"add","path":"/a/b~1c","value":0.50},{"op":"remove","path":"/list"}',
    '{"a":{"n":1.10,"b/c":0.50}}',
  ],
])('applies %s', (patch, result) => {
  expect(apply(patch)).toBe(result);
});

it.each([
  '{"op":"replace","path":"/b","value":1}',
  '{"op":"remove","path":"/toString"}',
  '{"op":"copy","from":"/a/n/value","path":"/b"}',
  '{"op":"add","path":"/a/n/x","value":1}',
  '{"op":"add","path":"/list/5","value":1}',
  '{"op":"add","path":"/list/x","value":1}',
  '{"op":"move","from":"/a","path":"/a/b"}',
  '{"op":"test","path":"/a/n","value":2}',
])('says that %s does not fit', (patch) => {
  expect(() => apply(patch)).toThrow('The patch does not fit');
});

it('refuses to double a body without end', () => {
  const doubling = Array.from(
    { length: 100 },
    (_, index) => `{"op":"copy","from":"","path":"/${index}"}`,
  );
  expect(() => apply(doubling.join(), `{"a":"${'x'.repeat(100_000)}"}`)).toThrow('too large');
});
