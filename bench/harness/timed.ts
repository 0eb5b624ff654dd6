export async function timed<Value>(
  work: () => Promise<Value>,
): Promise<[value: Value, milliseconds: number]> {
  const start = performance.now();
  return [await work(), performance.now() - start];
}
