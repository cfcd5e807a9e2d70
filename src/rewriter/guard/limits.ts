/** The sizes past which a guard gives NULL. */

/** Functions that can lengthen text take no more bytes than this. */
export const MAX_TEXT = 10_000;
/** The same for a piece that is inserted many times. */
export const MAX_PIECE = 100;
/** Repeats of a piece, rows of a series, and items of a list that the query makes or searches for. */
export const MAX_REPEATS = 1000;
/** The bytes of each item that is aggregated into a list. */
export const MAX_ITEM = 1000;
/** Any function that copies or decodes a value takes no more bytes than this. */
export const MAX_VALUE = 2 ** 20;
/** A jsonb value that is turned into text. Escapes can make it six times as long. */
export const MAX_PRINTED_JSON = 2 ** 17;
/** Levels of a jsonb value, where Postgres goes down them by recursion. */
export const MAX_DEPTH = 100;
/** The depth of json is known only by parsing it, so its opening brackets are counted. */
export const MAX_BRACKETS = 4000;
/** Up to this length, going through a list is as quick as hashing it, and an index can serve it. */
export const SHORT_LIST = 16;
