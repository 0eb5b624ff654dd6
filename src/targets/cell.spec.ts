import { parseJson } from '../content/json';
import { cellOf } from './cell';

const cell = (json: string, type: string, scale: number | null = null) =>
  cellOf(
    parseJson(json)!,
    { name: 'c', type, scale, isArray: type.endsWith('[]'), notNull: false, hasDefault: false },
    'a',
  );

it.each<[string, string, string, (number | null)?]>([
  ['1.500', 'numeric', '1.500', 2],
  ['5.0', 'integer', '5'],
  ['[[1,2],[3,null]]', 'integer[]', '{{"1","2"},{"3",NULL}}'],
  ['{"n":1.10}', 'text', '{"n":1.10}'],
  ['"a"', 'jsonb', '"a"'],
  ['"2030-01-02T03:04:05-08:00"', 'timestamp with time zone', '2030-01-02T03:04:05-08:00'],
  ['"2030-01-02T03:04:05Z"', 'timestamp without time zone', '2030-01-02T03:04:05Z'],
])('writes %s into %s as %s', (json, type, text, scale = null) => {
  expect(cell(json, type, scale)).toBe(text);
});

it.each<[string, string, RegExp, (number | null)?]>([
  ['[1.25]', 'numeric[]', /rounded/, 1],
  ['150', 'numeric', /rounded/, -2],
  ['"2030-01-02 03:04"', 'timestamp with time zone', /no time zone/],
  ['"2030-01-02T03:04:05-08:00"', 'timestamp without time zone', /lose its time zone/],
  ['"\\u0000"', 'text', /NUL/],
])('refuses %s for %s', (json, type, cause, scale = null) => {
  expect(() => cell(json, type, scale)).toThrow(cause);
});
