// The TypeORM CLI on ormconfig.ts. The commands that only write a file refuse to be given one.
const NEEDS_NO_DATABASE = /^(\w+:create|version|init)$/;

if (!NEEDS_NO_DATABASE.test(process.argv[2] ?? '')) process.argv.push('-d', 'ormconfig.ts');
await import('typeorm/cli-ts-node-commonjs.js');
