import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { formatSetting, SETTINGS } from '../../src/settings/definitions.js';

test('the reference describes each setting as the code defines it', async () => {
  const reference = await readFile(new URL('../../docs/reference.md', import.meta.url), 'utf8');
  for (const [name, { default: value, summary, values, analystMay }] of Object.entries(SETTINGS)) {
    const cells = [`\`${name}\``, formatSetting(value), summary, values.description, analystMay.description];
    expect(reference.replace(/ +/g, ' ')).toContain(`| ${cells.join(' | ')} |`);
  }
});
