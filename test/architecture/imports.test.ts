import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

/** A folder may import from its own layer and from earlier ones. */
const LAYERS = [
  ['sql'],
  ['wire'],
  ['mechanisms'],
  ['settings', 'catalog', 'ddl'],
  ['measure'],
  ['ledger'],
  ['gate'],
  ['rewriter', 'timing', 'engine'],
  ['release'],
  ['views'],
  ['proxy'],
  ['admin'],
  ['http'],
  ['scratch', 'demo'],
  ['audit'],
  ['index.ts', 'cli'],
];

const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
const imports = files.flatMap((from) =>
  ts.preProcessFile(readFileSync(path.join('src', from), 'utf8')).importedFiles.map(({ fileName }) => ({
    from,
    to: fileName.startsWith('.') ? path.join(path.dirname(from), fileName).replace(/\.js$/, '.ts') : fileName,
  })),
);
const internal = imports.filter(({ to }) => files.includes(to));
const folderOf = (file: string) => file.split(path.sep)[0]!;
const layerOf = (file: string) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)));

function cyclesIn(edges: readonly { from: string; to: string }[]): string[] {
  const cycles = new Set<string>();
  const done = new Set<string>();
  const visit = (node: string, trail: string[]) => {
    if (trail.includes(node)) cycles.add([...trail.slice(trail.indexOf(node)), node].join(' > '));
    if (trail.includes(node) || done.has(node)) return;
    for (const edge of edges) if (edge.from === node) visit(edge.to, [...trail, node]);
    done.add(node);
  };
  for (const { from } of edges) visit(from, []);
  return [...cycles];
}

test('every folder has a layer', () => {
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
});

test('imports run from later layers to earlier ones', () => {
  expect(internal.length).toBeGreaterThan(0);
  expect(internal.filter(({ from, to }) => layerOf(to) > layerOf(from))).toEqual([]);
});

test('no files import each other in a circle', () => {
  expect(cyclesIn(internal)).toEqual([]);
});

test('no folders import each other in a circle', () => {
  const between = internal.map(({ from, to }) => ({ from: folderOf(from), to: folderOf(to) }));
  expect(cyclesIn(between.filter(({ from, to }) => from !== to))).toEqual([]);
});

test('mechanisms do no I/O', () => {
  const io = /^(pg|pino|fastify|node:(fs|net|tls|https?|child_process))\b|^wire\//;
  expect(imports.filter(({ from, to }) => folderOf(from) === 'mechanisms' && io.test(to))).toEqual([]);
});

test('only primitives read exact values', () => {
  const readers = files.filter((file) => /\bunseal\b/.test(readFileSync(path.join('src', file), 'utf8')));
  expect(readers.filter((file) => !file.startsWith('mechanisms/primitives/'))).toEqual(['mechanisms/pac/worlds.ts']);
});
