import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { json } from '@codemirror/lang-json';
import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { unifiedMergeView } from '@codemirror/merge';
import { EditorState } from '@codemirror/state';
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { useEffect, useEffectEvent, useRef, type ReactNode } from 'react';

export interface CodeProps {
  label: string;
  text: string;
  isJson: boolean;
  /** Shows how the text differs from this. */
  original?: string;
  /** Without it, the text can only be read. */
  onChange?: (text: string) => void;
  /** The editor is loaded late, when its dialog has given the focus to something else. */
  takesFocus?: boolean;
}

const NONCE = document.querySelector<HTMLElement>('meta[property=csp-nonce]')?.nonce ?? '';

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.number, tags.bool, tags.null], color: 'var(--warn)' },
]);

export default function CodeMirror({
  label,
  text,
  isJson,
  original,
  onChange,
  takesFocus,
}: CodeProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const currentText = useEffectEvent(() => text);
  const report = useEffectEvent((edited: string) => onChange?.(edited));
  const isReadOnly = !onChange;

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: currentText(),
      extensions: [
        EditorView.cspNonce.of(NONCE),
        EditorView.contentAttributes.of({ 'aria-label': label, tabindex: '0' }),
        EditorView.lineWrapping,
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) report(state.doc.toString());
        }),
        // Otherwise a carriage return would be taken for a line break, and lost.
        EditorState.lineSeparator.of('\n'),
        EditorState.readOnly.of(isReadOnly),
        lineNumbers(),
        highlightSpecialChars(),
        history(),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        isJson ? [json(), syntaxHighlighting(COLOURS)] : [],
        original === undefined ? [] : unifiedMergeView({ original, mergeControls: false }),
      ],
    });
    view.current = editor;
    if (takesFocus) editor.focus();
    return () => editor.destroy();
  }, [label, isJson, original, isReadOnly, takesFocus]);

  useEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== text)
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: text } });
  }, [text]);

  return <div ref={parent} />;
}
