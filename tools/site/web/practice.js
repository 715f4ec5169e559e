// The form that asks a paper exercise again with new numbers.

import { showHtml } from "./dom.js";
import { pageName } from "./environment.js";
import { connectForm } from "./forms.js";
import { getInterpreter } from "./python.js";
import { loadItem, saveItem } from "./storage.js";

export function connectPractice(form) {
  const key = form.dataset.exercise;
  const itemName = `${pageName} practice ${key}`;
  const [field, outputs] = [form.elements.answer, form.querySelector(".gd-outputs")];
  let state = loadItem(itemName);

  function setState(next) {
    saveItem(itemName, (state = next));
    showHtml(outputs, state.html ?? "");
  }

  function showQuestion() {
    form.classList.add("gd-asked");
    field.value = state.text ?? "";
    showHtml(form.querySelector(".gd-question"), state.question);
    showHtml(form.querySelector(".gd-help"), state.hints);
    showHtml(outputs, state.html ?? "");
  }

  if (state) showQuestion();
  field.oninput = () => setState({ ...state, text: field.value, html: "" });
  connectForm(form, async (_showProgress, button) => {
    if (button?.name === "ask") {
      setState(await getInterpreter().request("ask_question", { key }));
      showQuestion();
      field.focus();
      return;
    }
    const parameters = { key, seed: state.seed, text: field.value };
    const { html } = await getInterpreter().request("check_question", parameters);
    if (parameters.text === field.value && parameters.seed === state.seed) setState({ ...state, html });
  });
}
