// What every form that calls Python has in common.

import { createElement, observeVisibility, showHtml } from "./dom.js";
import { getInterpreter, stopInterpreter } from "./python.js";

// Enable `form`. On submit, await `handleSubmit(showProgress, button)`, which shows the result.
export function connectForm(form, handleSubmit) {
  const outputs = form.querySelector(".gd-outputs");
  let pendingCount = 0;
  form.querySelector("fieldset").disabled = false;
  // Python loads while the learner reads the question or types.
  if (form.matches(".gd-exercise")) observeVisibility(form, getInterpreter);
  form.addEventListener("focusin", getInterpreter);
  form.elements.stop?.addEventListener("click", stopInterpreter);
  form.onsubmit = async (event) => {
    event.preventDefault();
    pendingCount += 1;
    form.ariaBusy = true;
    outputs.replaceChildren();
    try {
      await handleSubmit((html) => showHtml(outputs, html), event.submitter);
    } catch (error) {
      outputs.append(createElement("p", { textContent: error.message }));
    }
    pendingCount -= 1;
    form.ariaBusy = pendingCount > 0;
  };
}
