// A page's cells: their controls, their saved results, and whether those are stale.

import { createElement, showHtml } from "./dom.js";
import { createEditor } from "./editor.js";
import { pageName } from "./environment.js";
import { connectExplorer } from "./explorers.js";
import { connectForm } from "./forms.js";
import { getInterpreter } from "./python.js";
import { listItemNames, loadItem, observeItem, saveItem } from "./storage.js";

const OWN_EDIT = "This result is from before your last change.";
const EARLIER_EDIT = "This result is out of date: something that it uses has changed. Run this cell again.";
const UNKNOWN_INPUTS = "This result may be out of date. Run this cell again to be sure.";
const NOT_RUNNABLE =
  "This saved result does not show your changes above, because this cell cannot run on this page. " +
  "To update it, download the notebook.";

export const saved = {}; // by key; runtime/cell.py describes an entry
const edits = new Map(); // by key, the text of each cell that differs from the lesson's
let inputKeys = loadItem(`inputs ${pageName}`) ?? {}; // by key, as Python found them after the edits

export function saveEntry(key, entry) {
  saved[key] = entry;
  saveItem(`${pageName} ${key}`, entry);
}

export function setEdit(key, text) {
  edits.set(key, text);
  for (const result of document.querySelectorAll(".gd-result")) updateStatus(result);
}

function describeStaleness(result, form) {
  if (!result.querySelector(".gd-outputs").hasChildNodes()) return "";
  const { key, text: initialText } = form?.dataset ?? {};
  const { ran = initialText, inputs = {} } = saved[key] ?? {};
  const keys = [...result.dataset.inputs.split(" "), ...(inputKeys[key] ?? []), ...Object.keys(inputs)];
  const hasChangedInputs = keys.some((other) => edits.get(other) !== inputs[other]);
  const areInputsUnknown = saved[key]?.html !== undefined && !saved[key].inputs; // saved by release 0.3.0
  if (!form) return hasChangedInputs ? NOT_RUNNABLE : "";
  if (hasChangedInputs && !areInputsUnknown) return EARLIER_EDIT;
  if ((edits.get(key) ?? initialText).trim() !== ran.trim()) return OWN_EDIT;
  return hasChangedInputs ? UNKNOWN_INPUTS : "";
}

function updateStatus(result) {
  const form = result.closest("form");
  const [status, fold] = result.children;
  const message = form?.classList.contains("gd-unfinished") ? "" : describeStaleness(result, form);
  if (message === status.textContent) return;
  // Such a result may be another question, or blame code that has been corrected.
  if (message === EARLIER_EDIT) fold.open = false;
  else if (status.textContent === EARLIER_EDIT) fold.open = !("spoiler" in fold.dataset);
  status.textContent = message;
  result.classList.toggle("gd-stale", message !== "");
}

// Return the form's buttons, field or editor as one object with a `value`.
function connectControl(form, onChange) {
  const container = form.querySelector(".gd-editor");
  if (!container) {
    form.oninput = ({ target }) => target.name === "answer" && onChange();
    if (form.dataset.control === "buttons")
      form.onchange = ({ target }) => target.name === "answer" && form.requestSubmit();
    return form.elements.answer;
  }
  container.replaceChildren();
  return createEditor(container, container.dataset.label, onChange, () => form.requestSubmit());
}

// An exercise keeps its saved answer when a new edition moves it to another lesson.
function loadEntry(form) {
  const { key } = form.dataset;
  const entry = loadItem(`${pageName} ${key}`);
  if (entry || !form.matches(".gd-exercise")) return entry;
  const name = listItemNames().find((other) => other.split(" ")[1] === key);
  return name ? loadItem(name) : null;
}

export function connectCell(form) {
  const { key, text: initialText } = form.dataset;
  const [outputs, fold] = [".gd-outputs", ".gd-result > details"].map((name) => form.querySelector(name));
  const initialHtml = outputs.innerHTML;
  const control = connectControl(form, () => control.value !== (saved[key]?.text ?? initialText) && save({}));
  const getEdit = () => (control.value === initialText ? undefined : control.value);
  let explorer;

  function save(changes) {
    saveEntry(key, { ...saved[key], ...changes, text: getEdit() });
    setEdit(key, getEdit());
  }

  function showResult() {
    const html = saved[key]?.html;
    form.classList.remove("gd-unfinished");
    form.classList.toggle("gd-ran", html !== undefined);
    fold.open = html !== undefined || !("spoiler" in fold.dataset);
    form.querySelector(".gd-status").textContent = "";
    form.querySelector(".gd-result").classList.remove("gd-stale");
    if (html === undefined) outputs.innerHTML = initialHtml;
    else showHtml(outputs, html);
    const element = outputs.querySelector(".gd-explorer");
    explorer?.close();
    explorer = element && connectExplorer(element, () => saved);
    setEdit(key, getEdit());
  }

  function restore() {
    const entry = loadEntry(form);
    if (entry) saved[key] = entry;
    else delete saved[key];
    control.value = entry?.text ?? initialText;
    showResult();
  }

  restore();
  observeItem(`${pageName} ${key}`, restore);
  form.elements.restore?.addEventListener("click", () => {
    if (getEdit() !== undefined && !confirm("Delete what you typed in this cell?")) return;
    const { history = [], outputs: lastOutputs = [] } = saved[key] ?? {};
    const recordOutputs = lastOutputs.filter((output) => output.metadata?.gdlab);
    saveEntry(key, { history: [...history, ...recordOutputs] });
    control.value = initialText;
    showResult();
  });
  connectForm(form, async (showProgress) => {
    form.classList.add("gd-unfinished", "gd-ran");
    updateStatus(form.querySelector(".gd-result"));
    fold.open = true;
    // Mistakes are kept for the whole course, because `practice()` chooses from them all.
    const mistakes = pageName === "playground" ? undefined : (loadItem("mistakes") ?? {});
    const response = await getInterpreter().request("run_cell", { key, saved, mistakes }, showProgress);
    if (response.mistakes) saveItem("mistakes", { ...loadItem("mistakes"), ...response.mistakes });
    saveItem(`inputs ${pageName}`, (inputKeys = response.inputKeys));
    save(response.result);
    showResult();
  });
}

// Show the code that was saved for cells which a new edition has removed.
export function showRemovedCells(container) {
  for (const name of listItemNames()) {
    const [page, key, practiceKey] = name.split(" ");
    const text = page === pageName && !practiceKey && !edits.has(key) && loadItem(name)?.text;
    if (!text) continue;
    container.append(createElement("pre", { textContent: text }));
    container.hidden = false;
  }
}
