const WIDTH = 16;

export function hexDump(bytes: Uint8Array): string {
  return Array.from({ length: Math.ceil(bytes.length / WIDTH) }, (_, line) => {
    const row = [...bytes.subarray(line * WIDTH, (line + 1) * WIDTH)];
    const hex = row.map((byte) => byte.toString(16).padStart(2, '0')).join(' ');
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : '.'));
    return `${(line * WIDTH).toString(16).padStart(6, '0')}  ${hex.padEnd(WIDTH * 3)} ${letters.join('')}`;
  }).join('\n');
}
