import fc from 'fast-check';
import { ConfigError } from './config-error';
import { parseConfig } from './config-file';

const parse = (text: string, env = {}) => parseConfig(text, 'dlc.yaml', env);
const withHttp = (lines: string) =>
  `queues:\n  a:\n    target:\n      http:\n        url: http://127.0.0.1/\n        ${lines}`;

it.each(['', '# nothing yet\n', 'queues:\naccess:\n', '---\r\nsales: true\r\n'])(
  'reads %j as the defaults',
  (text) => {
    expect(parse(text)).toMatchObject({ sales: true, queues: {}, access: { tokens: [] } });
  },
);

it.each([
  ['600ms', 600],
  ['5s', 5000],
  ['1.5 m', 90_000],
  ['14d', 1_209_600_000],
  ['250', 250],
])('reads the duration %s', (text, wait) => {
  expect(
    parse(`queues: { a: { retry: { initialInterval: ${text} } } }`).queues.a?.retry
      ?.initialInterval,
  ).toBe(wait);
});

it('takes values from the environment, as text and never as structure', () => {
  const config = parse(withHttp('headers: { X-Key: "k ${KEY}" }\n        concurrency: ${N}'), {
    KEY: '" }, b: { $&',
    N: '4',
  });
  expect(config.queues.a?.target?.http).toMatchObject({
    headers: { 'X-Key': 'k " }, b: { $&' },
    concurrency: 4,
  });
});

it('trims a variable, and takes an empty one for unset', () => {
  const text = withHttp('headers: { A: "Bearer ${KEY};" }');

  expect(parse(text, { KEY: 'k\r' }).queues.a?.target?.http?.headers).toEqual({ A: 'Bearer k;' });
  expect(() => parse(text, { KEY: '' })).toThrow('the variable KEY is not set, or is empty');
});

it.each([
  ['queues:\n\u00a0\u00a0a: {}', 'dlc.yaml:2: \u00a0\u00a0a: the key holds a no-break space'],
  ['database:\n  maxConnections:\u00a010', 'dlc.yaml:2: the colon is followed by a no-break space'],
  ['```yaml\nsales: false\n```', 'remove the lines of backticks'],
  ['sale: false', 'dlc.yaml:1: sale: unknown key; expected one of sales, queues'],
  [withHttp('headers: { A: Bearer $TOKEN }'), 'dlc.yaml:6: write a variable as ${NAME}'],
  [withHttp('headers: { A: "${TOKEN:-x}" }'), 'no default'],
  [withHttp('timeout: 10'), 'from 100ms to 10m; a bare number is milliseconds'],
  ['sales: no', 'dlc.yaml:1: sales: expected true or false'],
  [
    withHttp('timeout: 10 seconds'),
    'dlc.yaml:6: queues.a.target.http.timeout: expected a duration such as',
  ],
  [
    withHttp('statuses: { 409: skip }'),
    'dlc.yaml:6: queues.a.target.http.statuses.409: expected one of "ack"',
  ],
  [withHttp('statuses: { 4xx: ack }'), 'statuses.4xx: expected a status'],
  [withHttp('headers: { A: "${UNSET}" }'), 'dlc.yaml:6: the variable UNSET is not set'],
  [withHttp('headers: { A: ${TOKEN} }'), 'put ${NAME} in quotes'],
  ['queues:\n\ta: {}', 'dlc.yaml:2: Tabs are not allowed'],
  ['sales: true\nsales: false', 'dlc.yaml:2: Map keys must be unique'],
])('explains what is wrong with %j', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

it('answers any damage to a config with the config, or with an error that names the file', () => {
  const sample = `${withHttp('headers: { A: b }')}\n  b: { ttl: 5s, retry: { multiplier: 2 }, target: { table: { name: t, columns: { a: "x[0].y" } } } }\n`;
  const scraps = fc.constantFrom(
    '',
    ...': - [ ] { } &a *a <<: !!binary " ${ ${A} ? # | __proto__ .inf ~ 1e999 \t \n \r \0 \u00a0'.split(
      ' ',
    ),
  );
  const edits = fc.array(fc.tuple(fc.nat(sample.length), fc.nat(8), scraps), {
    minLength: 1,
    maxLength: 3,
  });
  fc.assert(
    fc.property(edits, (changes) => {
      try {
        return (
          'queues' in
          parse(
            changes.reduce(
              (text, [at, cut, scrap]) => text.slice(0, at) + scrap + text.slice(at + cut),
              sample,
            ),
          )
        );
      } catch (error) {
        return error instanceof ConfigError && error.message.startsWith('dlc.yaml');
      }
    }),
    { seed: 1, numRuns: 1500 },
  );
});
