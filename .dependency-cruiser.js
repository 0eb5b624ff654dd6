/** Each layer may import those above it in this list, and no folder imports its own layer. */
const LAYERS = [
  ['policy', 'local-servers'],
  ['content', 'config', 'logging'],
  ['concurrency', 'http'],
  ['broker', 'database', 'access'],
  ['audit', 'parked', 'stats'],
  ['delivery'],
  ['targets', 'dead-letters', 'handlers', 'risks'],
  ['health', 'check', 'jobs'],
  ['queues'],
  ['sales', 'cli', 'metrics', 'openapi', 'console', 'console-page'],
];

const anyOf = (folders) => `^src/(${folders.join('|')})/`;

/** @type {import('dependency-cruiser').IConfiguration} */
module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...LAYERS.flatMap((layer, index) =>
      layer.map((folder) => ({
        name: `${folder}-imports-one-way`,
        severity: 'error',
        from: { path: `^src/${folder}/` },
        to: { path: '^src/', pathNot: anyOf([folder, ...LAYERS.slice(0, index).flat()]) },
      })),
    ),
    {
      name: 'every-folder-has-a-layer',
      severity: 'error',
      from: { path: '^src/[^/]+/', pathNot: anyOf(LAYERS.flat()) },
      to: {},
    },
    {
      name: 'only-the-app-module-knows-sales',
      severity: 'error',
      from: { pathNot: '^src/(sales/|app\\.module\\.ts)' },
      to: { path: '^src/sales/' },
    },
    {
      name: 'policy-is-pure',
      severity: 'error',
      from: { path: '^src/policy/' },
      to: { path: 'node_modules/(@nestjs|@golevelup|amqp|typeorm|pg)' },
    },
    {
      name: 'clients-share-only-types',
      severity: 'error',
      from: { path: '^src/(cli|console)/' },
      to: { path: '^src/(?!$1/)', dependencyTypesNot: ['type-only'] },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
