import type { Example, Examples, Value } from '../../mechanisms/trees/learning/model.js';
import type { Field, Row } from '../../sql/values.js';
import type { Reading } from '../source.js';

/** Streams the source's units, so that only one block is in memory. `valueOf` may leave a unit out. */
export function examplesOf<V extends Value>(
  { sql, unit, keys, runner }: Reading,
  valueOf: (keys: readonly Field[]) => V | undefined,
): Examples<V> {
  const columns = `${keys.join(', ')}, (label IS TRUE)::int4`;
  const read = (row: Row, visit: (example: Example<V>) => void): void => {
    const value = valueOf(row.fields().slice(0, keys.length));
    if (value) visit({ value, marked: row.int4(keys.length) === 1 });
  };
  return {
    async each(visit) {
      await runner.stream({ sql: `SELECT ${columns} FROM (${sql}) one`, parameters: [] }, (row) => read(row, visit));
    },
    // Privacy holds for any way of dealing the units, so the hash needs no secret.
    async inBlocks(blocks, visit) {
      const hash = `hash_record_extended(ROW(${unit.join(', ')}), 0) & 9223372036854775807`;
      const dealt = `SELECT ${columns}, ((${hash}) % ${blocks})::int4 AS block FROM (${sql}) one ORDER BY block`;
      let open = { block: 0, examples: [] as Example<V>[] };
      await runner.stream({ sql: dealt, parameters: [] }, (row) => {
        const block = row.int4(keys.length + 1);
        if (block !== open.block) {
          visit(open.block, open.examples);
          open = { block, examples: [] };
        }
        read(row, (example) => open.examples.push(example));
      });
      visit(open.block, open.examples);
    },
  };
}
