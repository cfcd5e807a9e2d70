import { KeyRound, Link2, Lock } from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useId, useMemo, useState } from 'preact/hooks';
import type { SchemaColumn, SchemaTable } from '../../src/http/model.js';
import { plural } from '../common/format.js';
import { Loaded } from '../common/messages.js';
import { Page, Scroller } from '../common/page.js';
import { isPrivate, startersFor } from '../common/starters.js';
import { useWorkspace } from '../common/workspace.js';
import { CARD_WIDTH, HEADER_HEIGHT, ROW_HEIGHT, drawSchema, pathToUnit, shownColumns } from './layout.js';

const ROLES = {
  key: { Icon: KeyRound, caption: 'privacy key' },
  link: { Icon: Link2, caption: 'link' },
  protected: { Icon: Lock, caption: 'protected' },
};
const TONES = {
  unit: 'accent',
  linked: 'violet',
  public: '',
  view: '',
  'private view': 'amber',
  release: 'amber',
  refused: 'danger',
};
const SIZES = { '--card': `${CARD_WIDTH}px`, '--header': `${HEADER_HEIGHT}px`, '--row': `${ROW_HEIGHT}px` };

export function SchemaPage(): VNode {
  const { schema, reloadSchema } = useWorkspace();
  useEffect(reloadSchema, []);
  const legend = (
    <div class="row muted">
      {Object.entries(ROLES).map(([role, { Icon, caption }]) => (
        <span key={role} class={`legend ${role}`}>
          <Icon /> {caption}
        </span>
      ))}
    </div>
  );
  return (
    <Page
      title="Schema"
      about="Each private row belongs to one unit, found by following links. Marked columns cannot be grouped on."
      actions={legend}
    >
      <Loaded outcome={schema}>{(tables) => <Tables tables={tables} />}</Loaded>
    </Page>
  );
}

function Tables({ tables }: { readonly tables: readonly SchemaTable[] }): VNode {
  const { admin } = useWorkspace().identity;
  const others = tables.filter((table) => !isPrivate(table));
  return (
    <div class="stack" style={SIZES}>
      {others.length < tables.length ? (
        <Diagram tables={tables} />
      ) : (
        <p class="card empty">
          No table is private yet. An admin can start with <code>pacsql suggest --unit TABLE</code>.
        </p>
      )}
      {admin && others.length < tables.length && <Rights tables={tables.filter(isPrivate)} />}
      {others.length > 0 && <h2>Other tables</h2>}
      <div class="other-tables">
        {others.map((table) => (
          <TableCard key={table.id} table={table} />
        ))}
      </div>
    </div>
  );
}

function Diagram({ tables }: { readonly tables: readonly SchemaTable[] }): VNode {
  const { width, height, cards, links } = useMemo(() => drawSchema(tables.filter(isPrivate)), [tables]);
  const [active, setActive] = useState<string | undefined>(undefined);
  const path = pathToUnit(tables, active);
  return (
    <div class="card diagram" role="region" aria-label="Units and links" tabindex={0}>
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
            <polygon points="0,0 8,4 0,8" />
          </marker>
          {links.map(({ from, path: curve }) => (
            <path key={from} d={curve} class={path.includes(from) ? 'on-path' : ''} marker-end="url(#arrow)" />
          ))}
        </svg>
        {cards.map(({ table, x, y }) => (
          <div
            key={table.id}
            class={path.includes(table.id) ? 'placed on-path' : 'placed'}
            style={{ left: `${x}px`, top: `${y}px` }}
            onPointerEnter={() => setActive(table.id)}
            onPointerLeave={() => setActive(undefined)}
            onFocusIn={() => setActive(table.id)}
            onFocusOut={() => setActive(undefined)}
          >
            <TableCard table={table} />
          </div>
        ))}
      </div>
    </div>
  );
}

function columnItem({ name, type, role }: SchemaColumn): VNode {
  const mark = role === 'open' ? undefined : ROLES[role];
  return (
    <li key={name} class={role} title={`${name} ${type}`}>
      {mark ? <mark.Icon role="img" aria-label={mark.caption} /> : <i />}
      <code>{name}</code>
      <small>{type}</small>
    </li>
  );
}

function Rights({ tables }: { readonly tables: readonly SchemaTable[] }): VNode {
  const { openInEditor } = useWorkspace();
  return (
    <section class="card log">
      <Scroller label="Rights">
        <thead>
          <tr>
            <th>Table</th>
            <th colSpan={2}>Who may aggregate it</th>
          </tr>
        </thead>
        <tbody>
          {tables.map(({ id, sql, granted }) => (
            <tr key={id}>
              <td>{sql}</td>
              <td class="wide">{granted || 'admins only'}</td>
              <td>
                <div class="buttons">
                  <button onClick={() => openInEditor(`GRANT AGGREGATE ON ${sql} TO role_name;`)}>Grant…</button>
                  <button
                    disabled={!granted}
                    onClick={() => openInEditor(`REVOKE AGGREGATE ON ${sql} FROM role_name;`)}
                  >
                    Revoke…
                  </button>
                </div>
              </td>
            </tr>
          ))}
        </tbody>
      </Scroller>
    </section>
  );
}

function TableCard({ table }: { readonly table: SchemaTable }): VNode {
  const { openInEditor } = useWorkspace();
  const { sql, status, link, note } = table;
  const columns = shownColumns(table);
  const allColumns = useId();
  const starter =
    status === 'public' || status === 'private view'
      ? `SELECT *\nFROM ${sql}\nLIMIT 100;`
      : isPrivate(table)
        ? startersFor(table)[0]?.sql
        : `SELECT count(*) FROM ${sql};`;
  return (
    <section class="card table-card" data-status={status} aria-label={sql}>
      <header>
        <button class="plain" title={`Query ${table.id}`} onClick={() => openInEditor(starter ?? '')}>
          {sql}
        </button>
        <span class={`badge ${TONES[status]}`}>{status === 'unit' ? 'privacy unit' : status}</span>
      </header>
      {link && (
        <p class="unseen">
          Linked by {link.columns} to {link.table} ({link.references}).
        </p>
      )}
      <ul>
        {columns.map(columnItem)}
        {columns.length < table.columns.length && (
          <li>
            <i />{' '}
            <button class="plain link" popovertarget={allColumns}>
              {plural(table.columns.length - columns.length, 'more column')}
            </button>
            <ul id={allColumns} class="card" popover="auto" tabindex={0} aria-label={`Columns of ${sql}`}>
              {table.columns.map(columnItem)}
            </ul>
          </li>
        )}
      </ul>
      {note && !isPrivate(table) && <p class="note">{note}</p>}
    </section>
  );
}
