import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';

/** Colours come from the page's custom properties, so one theme serves light and dark. */
export const editorTheme: Extension = [
  EditorView.theme({
    '&': { maxHeight: '45vh', fontSize: '13.5px' },
    '&.cm-focused': { outline: 'none' },
    '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.65', fontVariantLigatures: 'none' },
    '.cm-content': { minHeight: '112px', padding: '12px 0', caretColor: 'var(--accent)' },
    '.cm-gutters': { background: 'none', border: 'none', color: 'var(--faint)', padding: '0 4px 0 10px' },
    '.cm-placeholder': { color: 'var(--faint)' },
    '&.cm-focused .cm-matchingBracket': { background: 'var(--accent-soft)' },
    '.cm-tooltip': {
      background: 'var(--surface)',
      border: '1px solid var(--line)',
      borderRadius: '8px',
      boxShadow: 'var(--shadow)',
      overflow: 'hidden',
    },
    '.cm-tooltip.cm-tooltip-autocomplete > ul': { fontFamily: 'var(--mono)' },
    '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '3px 10px' },
    '.cm-tooltip-autocomplete ul li[aria-selected]': { background: 'var(--accent-soft)', color: 'var(--text)' },
    '.cm-completionDetail': { color: 'var(--muted)', fontStyle: 'normal' },
    '.cm-lintRange-error': {
      backgroundImage: 'none',
      backgroundColor: 'var(--danger-soft)',
      textDecoration: 'underline wavy var(--danger)',
      textUnderlineOffset: '4px',
    },
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.keyword, color: 'var(--violet)' },
      { tag: [tags.typeName, tags.standard(tags.name)], color: 'var(--blue)' },
      { tag: tags.string, color: 'var(--accent-text)' },
      { tag: [tags.number, tags.bool, tags.null], color: 'var(--amber)' },
      { tag: tags.comment, color: 'var(--muted)' },
    ]),
  ),
];
