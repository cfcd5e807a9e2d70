import { Graph, layout } from '@dagrejs/dagre';
import type { SchemaColumn, SchemaTable } from '../../src/http/model.js';

// Cards are given these sizes, so that the links meet the rows they stand for.
export const CARD_WIDTH = 264;
export const HEADER_HEIGHT = 42;
export const ROW_HEIGHT = 25;
const MAX_ROWS = 14;
const MARGIN = 24;

export interface Card {
  readonly table: SchemaTable;
  readonly x: number;
  readonly y: number;
}

export interface Picture {
  readonly width: number;
  readonly height: number;
  readonly cards: readonly Card[];
  /** SVG paths from a table's link column to its parent. */
  readonly links: readonly { readonly from: string; readonly path: string }[];
}

/** A wide table shows every column that the policy names, and as many others as fit. */
export function shownColumns({ columns }: SchemaTable): readonly SchemaColumn[] {
  const open = columns.filter(({ role }) => role === 'open');
  const hidden = new Set(open.slice(Math.max(0, MAX_ROWS - (columns.length - open.length))));
  return columns.filter((column) => !hidden.has(column));
}

function heightOf(table: SchemaTable): number {
  const shown = shownColumns(table).length;
  return HEADER_HEIGHT + ROW_HEIGHT * (shown + (shown < table.columns.length ? 1.5 : 0.5));
}

function rowY({ table, y }: Card, matches: (column: SchemaColumn) => boolean): number {
  const row = shownColumns(table).findIndex(matches);
  return y + (row < 0 ? HEADER_HEIGHT / 2 : HEADER_HEIGHT + ROW_HEIGHT * (row + 0.75));
}

/** Units on the left, and each linked table to the right of its parent. */
export function drawSchema(tables: readonly SchemaTable[]): Picture {
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 24, ranksep: 72, marginx: MARGIN, marginy: MARGIN });
  for (const table of tables) graph.setNode(table.id, { width: CARD_WIDTH, height: heightOf(table) });
  for (const { id, link } of tables) {
    if (link && graph.hasNode(link.table)) graph.setEdge(link.table, id, {});
  }
  layout(graph);

  const cards = tables.map((table): Card => {
    const { x = 0, y = 0 } = graph.node(table.id);
    return { table, x: x - CARD_WIDTH / 2, y: y - heightOf(table) / 2 };
  });
  const links = cards.flatMap((card) => {
    const { id, link } = card.table;
    const parent = cards.find(({ table }) => table.id === link?.table);
    if (!link || !parent) return [];
    const end = parent.x + CARD_WIDTH;
    const middle = (card.x + end) / 2;
    const fromY = rowY(card, ({ role }) => role === 'link');
    const toY = rowY(parent, ({ sql }) => `${link.references},`.startsWith(`${sql},`));
    return [{ from: id, path: `M${card.x},${fromY} C${middle},${fromY} ${middle},${toY} ${end + 2},${toY}` }];
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, cards, links };
}

/** The tables that a row passes through to reach its unit, itself first. */
export function pathToUnit(tables: readonly SchemaTable[], id: string | undefined): string[] {
  const path: string[] = [];
  for (let next = id; next !== undefined && !path.includes(next);) {
    path.push(next);
    next = tables.find((table) => table.id === next)?.link?.table;
  }
  return path;
}
