// Makes a clone ready to run: installs the dependencies and builds, each only when needed.
// It runs before anything is installed, so it uses nothing but Node.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const BUILD_INPUTS = /^(src|scripts|package(-lock)?\.json|tsconfig.*\.json|vite\.config\..+)$/;
const BUILD_RECORD = 'node_modules/.cache/dead-letter-channel/last-build';

process.chdir(join(dirname(fileURLToPath(import.meta.url)), '..'));
const manifest = readJson('package.json');

checkNode();
const mustInstall = !dependenciesMatchLock();
const inputs = inputsFingerprint();
if (mustInstall || readText(BUILD_RECORD) !== inputs + outputsFingerprint()) {
  // The compiler never removes the output of a deleted source file.
  fs.rmSync('dist', { recursive: true, force: true });
  if (mustInstall) npm('Installing dependencies', 'ci', '--include=dev', '--no-audit', '--no-fund');
  // Installing runs the `prepare` script, which may have built already.
  if (!fs.existsSync('dist')) npm('Building', 'run', 'build');
  fs.mkdirSync(dirname(BUILD_RECORD), { recursive: true });
  fs.writeFileSync(BUILD_RECORD, inputs + outputsFingerprint());
}

function checkNode() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  const [neededMajor, neededMinor = 0] = manifest.engines.node.match(/\d+/g).map(Number);
  if (major > neededMajor || (major === neededMajor && minor >= neededMinor)) return;
  fail(
    `${manifest.name} needs Node.js ${neededMajor}.${neededMinor} or later, and this is ` +
      `${process.versions.node}. Get a newer one from https://nodejs.org.`,
  );
}

/** Reads npm's own record of what it installed, so that an install made by hand counts too. */
function dependenciesMatchLock() {
  const record = 'node_modules/.package-lock.json';
  if (!fs.existsSync(record)) return false;
  const installed = readJson(record).packages;
  return Object.entries(readJson('package-lock.json').packages).every(([path, locked]) => {
    if (path === '') return true;
    // Optional packages are mostly binaries for other platforms.
    if (!installed[path]) return locked.optional === true;
    return installed[path].version === locked.version && fs.existsSync(path);
  });
}

/** By content, since a checkout can make a file different without making it newer. */
function inputsFingerprint() {
  const files = fs
    .readdirSync('.')
    .filter((name) => BUILD_INPUTS.test(name))
    .flatMap(filesUnder)
    .filter((path) => !path.endsWith('.spec.ts'));
  return fingerprint(files);
}

/** Notices a dist that was removed, or rebuilt by hand from other sources. */
function outputsFingerprint() {
  return fingerprint(filesUnder('dist'));
}

function fingerprint(files) {
  const hash = createHash('sha256');
  for (const path of files.sort()) hash.update(`${path}\0`).update(fs.readFileSync(path));
  return hash.digest('hex');
}

function filesUnder(path) {
  if (!fs.existsSync(path)) return [];
  if (!fs.statSync(path).isDirectory()) return [path];
  return fs.readdirSync(path).flatMap((name) => filesUnder(join(path, name)));
}

function npm(doing, ...args) {
  console.error(`${doing}...`);
  // On Windows npm is a batch file, which only a shell can start.
  const shell = process.platform === 'win32';
  const { status, error } = spawnSync('npm', args, { stdio: ['ignore', 2, 2], shell });
  if (status !== 0) fail(`"npm ${args.join(' ')}" failed${error ? `: ${error.message}` : '.'}`);
}

function readText(path) {
  return fs.existsSync(path) ? fs.readFileSync(path, 'utf8') : undefined;
}

function readJson(path) {
  return JSON.parse(fs.readFileSync(path, 'utf8'));
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
