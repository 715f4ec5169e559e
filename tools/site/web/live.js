// The entry point for pages and decks. The scripts only draw and relay: runtime/ does the work.

import "../../../lib/gdlab/widgets/static/explorer.css";
import "./live.css";
import { connectCell, saved, showRemovedCells } from "./cells.js";
import { createElement, downloadFile, showNotice } from "./dom.js";
import { isServed } from "./environment.js";
import { connectExplorer } from "./explorers.js";
import { connectPlayground } from "./playground.js";
import { connectPractice } from "./practice.js";
import { requestWithoutWaiting } from "./python.js";
import { deleteAllItems, loadItem } from "./storage.js";

const NOTEBOOK_TYPE = "application/x-ipynb+json";

// On a shared computer, so that the next learner neither reads these answers nor submits them.
function deleteAnswers() {
  if (!confirm("Delete your answers in all the lessons, and your playground, from this browser?")) return;
  deleteAllItems();
  location.reload();
}

async function downloadNotebook(event) {
  const link = event.currentTarget;
  if (isServed && !Object.keys(saved).length) return; // the link's own file is up to date
  event.preventDefault();
  if (!isServed) {
    // From disk, a browser would show the file as text, and lets a page read only scripts.
    window.receiveNotebook = (text) => downloadFile(link.download, text, NOTEBOOK_TYPE);
    document.head.append(createElement("script", { src: `${link.href}.js` }));
    return;
  }
  try {
    const text = await (await fetch(link.href, { cache: "no-cache" })).text();
    const parameters = { text, saved, mistakes: loadItem("mistakes") ?? {} };
    downloadFile(link.download, await requestWithoutWaiting("fill_notebook", parameters), NOTEBOOK_TYPE);
  } catch {
    showNotice("The notebook could not be made. Your answers are still on this page. Please try again.");
  }
}

document.querySelector(".gd-download")?.addEventListener("click", downloadNotebook);
if (isServed) {
  document.documentElement.classList.add("gd-served");
  document.querySelector(".gd-delete")?.addEventListener("click", deleteAnswers);
  document.querySelectorAll(".gd-points").forEach(connectPlayground);
  for (const element of document.querySelectorAll(".gd-explorer:not(form *, .gd-points *)")) connectExplorer(element);
  document.querySelectorAll("form.gd-live").forEach(connectCell);
  document.querySelectorAll("form.gd-practice").forEach(connectPractice);
  document.querySelectorAll(".gd-removed").forEach(showRemovedCells);
}
