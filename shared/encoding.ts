/** A file's text as editors and shells save it: UTF-8 or UTF-16. A byte order mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes;
  // Without a mark, UTF-16 shows in the zero half of a leading ASCII character.
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return new TextDecoder('utf-16be').decode(bytes);
  const isLittleEndian = (first === 0xff && second === 0xfe) || (first && second === 0);
  return new TextDecoder(isLittleEndian ? 'utf-16le' : 'utf-8').decode(bytes);
}
