import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { ROOT } from './service';

/** Compiles an application to a place inside the package, where it can import the package by name. */
export function compile(source: string) {
  const output = join(ROOT, '.dlc/compiled', source.replace(/\.ts$/, '.js'));
  const compilerOptions = {
    module: ts.ModuleKind.CommonJS,
    target: ts.ScriptTarget.ES2022,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
  };
  mkdirSync(dirname(output), { recursive: true });
  writeFileSync(
    output,
    ts.transpileModule(readFileSync(join(ROOT, source), 'utf8'), { compilerOptions }).outputText,
  );
  return output;
}
