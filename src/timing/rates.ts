/** Microseconds for each row of a node, beside the analyst's own expressions. */
export const PER_ROW: Readonly<Record<string, number>> = {
  'Hash Join': 0.06,
  'Nested Loop': 0.06,
  'Merge Join': 0.06,
  'Custom Scan': 0.5,
  'Foreign Scan': 0.5,
  'Index Scan': 0.15,
  'Bitmap Heap Scan': 0.15,
  Hash: 0.1,
  Aggregate: 0.12,
  SetOp: 0.12,
  WindowAgg: 0.15,
  Sort: 0.3,
  'Incremental Sort': 0.3,
};
export const PER_ROW_READ = 0.06;
/** For a scan to pass a page, if its rows are deleted or few. */
export const PER_BYTE_READ = 3 / 8192;
export const PER_BYTE_CLEARED = 0.0006;
/** To make, write, read and remove a temporary file. */
export const PER_FILE = 50;
export const PER_ROW_SPILLED = 0.2;
/** The rates for rows cover this much of each. */
export const ORDINARY_ROW_BYTES = 1024;
export const PER_ROW_PASSED = 0.02;
export const PER_PROBE = 1;
export const PER_COLLISION = 0.04;
/** On Citus, to connect to a shard and plan for it, and for each row of a public table that it reads too. */
export const PER_TASK = 2000;
export const PER_ROW_SHARED = 0.2;
/** For the proxy to read a row of the result. */
export const PER_ROW_SENT = 1;
