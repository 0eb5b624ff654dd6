/** From the ground up. A folder of src/ may import only those listed before it. */
const FOLDERS = [
  'common',
  'policy',
  'message',
  'platform',
  'parked',
  'catalogue',
  'delivery',
  'targets',
  'dead-letters',
  'monitoring',
  'queues',
  'sales',
  'service',
  'cli',
  'console',
];

const anyOf = (folders) => `^src/(${folders.join('|')})/`;

/** @type {import('dependency-cruiser').IConfiguration} */
module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...FOLDERS.map((folder, index) => ({
      name: `${folder}-imports-one-way`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: anyOf(FOLDERS.slice(0, index + 1)) },
    })),
    {
      name: 'every-folder-has-its-place',
      severity: 'error',
      from: { path: '^src/[^/]+/', pathNot: anyOf(FOLDERS) },
      to: {},
    },
    {
      name: 'only-the-service-knows-sales',
      severity: 'error',
      from: { pathNot: '^src/(sales/|service/app\\.module\\.ts)' },
      to: { path: '^src/sales/' },
    },
    {
      name: 'policy-is-pure',
      severity: 'error',
      from: { path: '^src/(common|policy)/' },
      to: { path: 'node_modules/(@nestjs|@golevelup|amqp|typeorm|pg)' },
    },
    {
      name: 'clients-use-only-the-api',
      comment: 'Of the server they import types alone, besides the small helpers in common/.',
      severity: 'error',
      from: { path: '^src/(cli|console)/' },
      to: { path: '^src/(?!$1/|common/)', dependencyTypesNot: ['type-only'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
