// What the compiler does not make: an executable `dlc`, and the config file's JSON Schema.
import { chmodSync, writeFileSync } from 'node:fs';
import { configJsonSchema } from '../dist/platform/config/json-schema.js';

chmodSync('dist/main.js', 0o755);
writeFileSync('dist/dlc.schema.json', `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
