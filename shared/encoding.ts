/** A file's text as editors and shells save it: UTF-8, or UTF-16 with a byte order mark. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  const mark = (bytes[0] ?? 0) * 256 + (bytes[1] ?? 0);
  if (mark === 0xfeff) return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder(mark === 0xfffe ? 'utf-16le' : 'utf-8').decode(bytes);
}
