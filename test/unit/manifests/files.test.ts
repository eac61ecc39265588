import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generatedFiles } from '../../../manifests/files.ts';
import { projectRoot } from '../../sandbox/programs.ts';

test('the committed YAML, chart and dashboard are what `npm run generate` writes', () => {
  const folder = join(projectRoot, 'manifests');
  const files = generatedFiles();
  const templates = readdirSync(join(folder, 'chart/templates')).map((name) => `chart/templates/${name}`);
  const stale = [...new Set([...Object.keys(files), ...templates])].filter(
    (name) => readFileSync(join(folder, name), 'utf8') !== files[name],
  );
  expect(stale, 'run `npm run generate`').toEqual([]);
});
