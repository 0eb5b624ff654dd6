// Stands in for psql: runs one query on DATABASE_URL, and prints a line for each row.
import pg from 'pg';

const [query] = process.argv.slice(2);
if (!query || !process.env.DATABASE_URL) {
  console.error('Usage: DATABASE_URL=postgres://... node sql.mjs QUERY');
  process.exit(2);
}

const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();
const { rows } = await client.query({ text: query, rowMode: 'array' });
for (const row of rows) console.log(row.join(' | '));
await client.end();
