import {
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  type Completion,
  type CompletionContext,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { PostgreSQL, schemaCompletionSource, type SQLNamespace } from '@codemirror/lang-sql';
import { bracketMatching } from '@codemirror/language';
import { setDiagnostics } from '@codemirror/lint';
import { Compartment, type Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { Play, Square } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { SchemaTable } from '../../src/http/model.js';
import { editorTheme } from './editor-theme.js';
import type { Mistake, Span } from './position.js';
import type { Task } from './task.js';
import { useWorkspace } from './workspace.js';

interface EditorProps {
  readonly value: string;
  readonly verb: string;
  readonly task: Pick<Task<unknown>, 'running' | 'cancel'>;
  /** Underlined for as long as the editor holds the text that it was found in. */
  readonly mistake?: Mistake;
  /** The editor takes the focus whenever this changes. */
  readonly focusOn?: unknown;
  /** More controls for the toolbar. */
  readonly children?: ComponentChildren;
  onChange(text: string): void;
  /** `span` is the selection, or else the whole text. */
  onRun(text: string, span: Span): void;
}

const language = new Compartment();
/** Marks a change that came from the page, not from the user. */
const GIVEN = 'given';
const RUN_KEY = navigator.userAgent.includes('Mac') ? '⌘ Enter' : 'Ctrl Enter';

function languageFor(tables: readonly SchemaTable[]): Extension {
  const columnsOf = (table: SchemaTable): Completion[] =>
    table.columns.map(({ name, sql, type }) => ({ label: name, apply: sql, detail: type }));
  const schema: SQLNamespace = Object.fromEntries(tables.map((table) => [table.sql, columnsOf(table)]));
  // Most queries name columns without their table, so those of every table that the text mentions are offered.
  const bareColumns = PostgreSQL.language.data.of({
    autocomplete(context: CompletionContext) {
      const word = context.matchBefore(/[\w.]+/);
      if (!word || /^\d|\./.test(word.text)) return null;
      const text = context.state.doc.toString().toLowerCase();
      const mentioned = tables.filter(({ name }) => text.includes(name.toLowerCase()));
      return { from: word.from, options: (mentioned.length > 0 ? mentioned : tables).flatMap(columnsOf) };
    },
  });
  const names = PostgreSQL.language.data.of({ autocomplete: schemaCompletionSource({ dialect: PostgreSQL, schema }) });
  return [PostgreSQL, names, bareColumns];
}

export function Editor(props: EditorProps): VNode {
  const { value, verb, task, mistake, focusOn, children } = props;
  const tables = useWorkspace().schema.value;
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;

  function run(): boolean {
    if (!view.current || latest.current.task.running) return true;
    closeCompletion(view.current);
    const { doc, selection } = view.current.state;
    latest.current.onRun(doc.toString(), selection.main.empty ? { from: 0, to: doc.length } : selection.main);
    return true;
  }

  useLayoutEffect(() => {
    // In a shadow root CodeMirror uses constructed style sheets, so the page's policy need not allow inline styles.
    const root = host.current?.attachShadow({ mode: 'open' });
    view.current = new EditorView({
      root,
      parent: root,
      doc: value,
      extensions: [
        keymap.of([{ key: 'Mod-Enter', run }, ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
        language.of(languageFor([])),
        [lineNumbers(), history(), bracketMatching(), closeBrackets()],
        // Nothing is chosen at first, or Enter after DESC would write a column named description.
        autocompletion({ icons: false, selectOnOpen: false }),
        [editorTheme, EditorView.lineWrapping, placeholder('SELECT count(*) FROM …')],
        EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (!docChanged) return;
          const text = state.doc.toString();
          const isEcho = text === latest.current.value && transactions.some((change) => change.isUserEvent(GIVEN));
          if (!isEcho) latest.current.onChange(text);
        }),
      ],
    });
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => view.current?.dispatch({ effects: language.reconfigure(languageFor(tables ?? [])) }), [tables]);

  useLayoutEffect(() => {
    const editor = view.current;
    if (!editor || editor.state.doc.toString() === value) return;
    editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert: value }, userEvent: GIVEN });
  }, [value]);

  useLayoutEffect(() => {
    view.current?.focus();
    host.current?.scrollIntoView({ block: 'nearest' });
  }, [focusOn]);

  const marked = mistake?.text === value ? mistake : undefined;
  useLayoutEffect(() => {
    const diagnostics = marked ? [{ ...marked.span, severity: 'error' as const, message: marked.message }] : [];
    view.current?.dispatch(setDiagnostics(view.current.state, diagnostics));
  }, [marked]);

  return (
    <div class="card editor">
      <div ref={host} />
      <div class="toolbar">
        <button class="primary" aria-busy={task.running} onClick={run}>
          <Play /> {verb}
        </button>
        {/* Not in the same place, or a double click would cancel a query and pay for it. */}
        {task.running ? (
          <button onClick={task.cancel}>
            <Square /> Cancel
          </button>
        ) : (
          <kbd>{RUN_KEY}</kbd>
        )}
        <div class="row push">{children}</div>
      </div>
    </div>
  );
}
