import { stringify } from 'yaml';

/** As YAML 1.1, which Kubernetes reads: it takes an unquoted `on` or `no` for a boolean. */
export function toYaml(...documents: unknown[]): string {
  const options = { version: '1.1', compat: 'core', aliasDuplicateObjects: false, lineWidth: 0 } as const;
  return documents.map((document) => stringify(document, options)).join('---\n');
}
