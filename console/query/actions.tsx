import { Check, Copy, Download, Link, Table2 } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { StatementResult, Table } from '../../src/http/model.js';
import { saveFile } from '../common/api.js';
import { linkTo, useWorkspace } from '../common/workspace.js';
import { delimited } from './export.js';

/** Without it, Excel does not read a file as UTF-8. */
const BYTE_ORDER_MARK = '\ufeff';

export function Actions({ result, table }: { readonly result: StatementResult; readonly table: Table }): VNode {
  const { identity, openInEditor } = useWorkspace();
  const fileName = table.rowCount > table.rows.length ? `first-${table.rows.length}-rows.csv` : 'result.csv';
  const csv = (): Blob => new Blob([BYTE_ORDER_MARK, delimited(table, ',')], { type: 'text/csv' });
  const view = `CREATE PRIVATE MATERIALIZED VIEW my_view WITH (epsilon = 1, max_age = '1 day') AS\n${result.sql}`;
  return (
    <>
      <button onClick={() => saveFile(csv(), fileName)}>
        <Download /> CSV
      </button>
      <CopyButton icon={<Copy />} label="Copy" text={() => delimited(table, '\t')} />
      <CopyButton icon={<Link />} label="Link" text={() => linkTo(result.sql)} />
      {identity.admin && result.source === 'private' && (
        <button onClick={() => openInEditor(view)}>
          <Table2 /> Publish…
        </button>
      )}
    </>
  );
}

interface CopyProps {
  readonly icon: ComponentChildren;
  readonly label: string;
  text(): string;
}

function CopyButton({ icon, label, text }: CopyProps): VNode {
  const [outcome, setOutcome] = useState<'done' | 'refused' | undefined>(undefined);
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text());
      setOutcome('done');
    } catch {
      setOutcome('refused');
    }
  }
  return (
    <button aria-live="polite" onBlur={() => setOutcome(undefined)} onClick={() => void copy()}>
      {outcome === 'done' ? <Check role="img" aria-label="Copied" /> : icon} {label}
      {outcome === 'refused' && ': the browser refused'}
    </button>
  );
}
