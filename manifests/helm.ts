/** Prints templates (template.ts) in Helm's language. Every value goes in as JSON, so none can break out of its field. */
import { Block, Expression } from './template.ts';

const PLAIN_SCALAR = /^(?!(y|n|yes|no|on|off|true|false|null)$)[a-z/][\w./-]*$/i;

function scalar(node: unknown): string {
  if (node instanceof Expression) return `{{ toJson ${node.helm} }}`;
  if (typeof node === 'string' && PLAIN_SCALAR.test(node)) return node;
  return JSON.stringify(node).replaceAll('{{', '{{ "{{" }}');
}

function isNested(node: unknown): node is object {
  return typeof node === 'object' && node !== null && !(node instanceof Expression) && Object.keys(node).length > 0;
}

/** Prints `node` with `print`, inside the actions of any blocks around it. */
function withinBlocks(node: unknown, indent: string, print: (body: unknown) => string[]): string[] {
  if (node === undefined) return [];
  if (!(node instanceof Block)) return print(node);
  return [`${indent}{{- ${node.helm} }}`, ...withinBlocks(node.body, indent, print), `${indent}{{- end }}`];
}

function entry(indent: string, prefix: string, node: unknown): string[] {
  if (!isNested(node)) return [`${indent}${prefix} ${scalar(node)}`];
  const [first = '', ...rest] = collection(node, `${indent}  `);
  const sharesLine = prefix === '-' && !first.trimStart().startsWith('{{');
  return sharesLine ? [`${indent}- ${first.trimStart()}`, ...rest] : [`${indent}${prefix}`, first, ...rest];
}

function collection(node: object, indent: string): string[] {
  return Object.entries(node).flatMap(([key, child]) =>
    withinBlocks(child, indent, (body) => entry(indent, Array.isArray(node) ? '-' : `${scalar(key)}:`, body)),
  );
}

export function helmTemplate(documents: unknown[]): string {
  const lines = documents.flatMap((document) =>
    withinBlocks(document, '', (body) => ['---', ...collection(body as object, '')]),
  );
  return `${lines.join('\n')}\n`;
}
