/** `npm run generate`: writes the committed files anew. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { generatedFiles } from './files.ts';

const files = Object.entries(generatedFiles());
rmSync(join(import.meta.dirname, 'chart/templates'), { recursive: true, force: true });
for (const [name, contents] of files) {
  const path = join(import.meta.dirname, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, contents);
}
