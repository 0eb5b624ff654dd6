/** Goes to stderr, so that stdout is the summary alone. The clock matches the servers' logs. */
export function progress(line: string) {
  console.error(`${new Date().toISOString().slice(11, 21)}  ${line}`);
}
