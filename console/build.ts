import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const outdir = join(root, 'dist', 'console');

const { metafile, outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'styles/console.css'].map((file) => `console/${file}`),
  entryNames: '[name]',
  assetNames: '[name]',
  loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',
  legalComments: 'none',
  metafile: true,
  write: false,
});

/** A server that is running never sees half a file. */
async function publish(file: string, content: string | Uint8Array): Promise<void> {
  await writeFile(`${file}.${process.pid}`, content);
  await rename(`${file}.${process.pid}`, file);
}

await mkdir(outdir, { recursive: true });
for (const { path, contents } of outputFiles) await publish(path, contents);

/** The bundled libraries and fonts ask that their licences travel with them. */
async function licenceOf(directory: string): Promise<string> {
  const files = (await readdir(join(root, directory))).filter((file) => /^licen[cs]e/i.test(file));
  if (files.length === 0) throw new Error(`${directory} has no licence file`);
  const texts = await Promise.all(files.map((file) => readFile(join(root, directory, file), 'utf8')));
  return `== ${directory.split('node_modules/').at(-1)} ==\n\n${texts.join('\n')}`;
}

const bundled = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
const packages = new Set(bundled.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
await publish(join(outdir, 'licences.txt'), (await Promise.all([...packages].sort().map(licenceOf))).join('\n\n'));
