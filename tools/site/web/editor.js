// CodeMirror, set up for a few lines of Python.

import { indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { minimalSetup } from "codemirror";

// Return an editor in `parent` with a `value`, as an input element has.
export function createEditor(parent, label, onChange, onRun) {
  const view = new EditorView({
    parent,
    extensions: [
      keymap.of([{ key: "Shift-Enter", run: () => (onRun(), true) }, indentWithTab]),
      minimalSetup,
      lineNumbers(),
      python(),
      indentUnit.of("    "),
      syntaxHighlighting(classHighlighter),
      EditorView.contentAttributes.of({ "aria-label": `${label}. To leave, press Escape, then Tab.` }),
      EditorView.updateListener.of((update) => update.docChanged && onChange()),
    ],
  });
  // The site has shortcuts of its own, and would take "/" to mean "search".
  parent.addEventListener("keydown", (event) => event.stopPropagation());
  return {
    get value() {
      return view.state.doc.toString();
    },
    set value(text) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
    },
  };
}
