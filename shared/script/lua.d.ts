/** The build loads Lua files as text. */
declare module '*.lua' {
  const source: string;
  export default source;
}
