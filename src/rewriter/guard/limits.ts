/** The sizes past which a guard gives NULL. */

/** Functions that can lengthen text take no more bytes than this. */
export const MAX_TEXT = 10_000;
/** The same for a piece that is inserted many times. */
export const MAX_PIECE = 100;
export const MAX_REPEATS = 1000;
