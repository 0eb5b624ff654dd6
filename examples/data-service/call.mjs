// Stands in for curl and jq: prints a JSON answer, or the part of it at a dotted path.
const [method, url, path] = process.argv.slice(2);
if (!url) {
  console.error('Usage: node call.mjs METHOD URL [PATH]');
  process.exit(2);
}

const response = await fetch(url, { method });
const answer = await response.json();
const keys = response.ok && path ? path.split('.') : [];
const part = keys.reduce((value, key) => value?.[key], answer);
console.log(JSON.stringify(part, null, 2));
process.exitCode = response.ok ? 0 : 1;
