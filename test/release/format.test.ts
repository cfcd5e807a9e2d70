import { expect, test } from 'vitest';
import { allOf, span, under } from '../../src/mechanisms/trees/gate.js';
import type { ReleaseDocument } from '../../src/release/model.js';
import { ReleaseCache } from '../../src/release/opened.js';

/** As version 1 stores it. Never update this to follow the code. */
const CONTENT = `{
  "trees": [
    { "name": "geo", "columns": ["country"], "kind": "hierarchy" },
    { "name": "age", "columns": ["age"], "kind": "range", "scale": "number", "digits": 0, "first": 20, "step": 10, "cells": 2 }
  ],
  "summary": {
    "trees": [
      { "plan": "levels", "sigma": 10, "cutoff": 55, "levels": [0, 1], "parents": [0, 0, 0], "labels": [null, "DE", "FR"],
        "counts": [10000, 6000, 4000], "atoms": [0, 1] },
      { "plan": "order", "size": 5, "sigma": 10, "layers": [{ "counts": [0, 3000, 7000, 0, 0], "opened": [] }], "atoms": [0, 2] }
    ],
    "joint": { "sigma": 5, "counts": [2500, 1500, 500, 5500] }
  }
}`;

const open = (version: number) =>
  new ReleaseCache().open(
    'build',
    async () => ({ version, name: 'old', content: JSON.parse(CONTENT) }) as ReleaseDocument,
  );

test('a release stored in format 1 opens', async () => {
  const release = await open(1);
  expect(release.count(allOf([under(0, ['DE']), span(1, 2, 3)])).count).toBe(5500);
  expect(release.count(release.trees[1]!.domain.condition('age', '<', ['30'])!).count).toBe(3000);
});

test('a later format is refused', async () => {
  await expect(open(2)).rejects.toThrow('private release old has format version 2');
});
