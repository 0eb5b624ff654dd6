export default async function stopSharedServers() {
  await (globalThis as any).stopSharedServers?.();
}
