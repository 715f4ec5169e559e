// The playground's explorer, and the form that gives it a learner's table.

import { saveEntry, saved, setEdit } from "./cells.js";
import { downloadFile, showHtml, showNotice } from "./dom.js";
import { connectExplorer } from "./explorers.js";
import { connectForm } from "./forms.js";
import { getInterpreter, requestWithoutWaiting } from "./python.js";
import { loadItem, saveItem } from "./storage.js";

const KEY = "points"; // runtime/playground.py describes its entry
const MAX_FILE_MEGABYTES = 20;
const MAX_SAVED_TEXT_LENGTH = 500_000; // localStorage holds about five million characters

function savePoints(entry) {
  saveEntry(KEY, entry);
  setEdit(KEY, entry.text || undefined);
}

function connectPoints(container) {
  const pasted = loadItem("columns used"); // saved by release 0.3.0
  saved[KEY] = loadItem(`playground ${KEY}`) ?? (pasted ? { pasted } : {});
  setEdit(KEY, saved[KEY].text || undefined);
  const element = container.querySelector(".gd-explorer");
  // The still shows the example, so it must not be taken for the learner's own points.
  container.classList.toggle("gd-restoring", Boolean(saved[KEY].text || saved[KEY].pasted));
  container.querySelector(".gd-export").onclick = () =>
    requestWithoutWaiting("export_picture", { saved }).then(
      (svg) => downloadFile("gdlab-playground.svg", svg, "image/svg+xml"),
      () => showNotice("The picture could not be made. Please try again."),
    );
  return connectExplorer(element, () => saved, ({ changes }) => changes && savePoints({ ...saved[KEY], ...changes }));
}

// Return the file's bytes as a string of code points, which JSON can carry.
async function readBinaryString(file) {
  return Array.from(await file.bytes(), (byte) => String.fromCharCode(byte)).join("");
}

function connectTable(form, explorer) {
  const { file, text, x, y, decimal, options } = form.elements;
  const outputs = form.querySelector(".gd-outputs");
  let choice = loadItem("columns chosen"); // the column names and indexes, and the options
  let header = choice?.header;
  const getHeader = () => text.value.trimStart().split("\n", 1)[0];

  function showChoice() {
    [x, y].forEach((select, axis) => {
      select.replaceChildren(...choice.names.map((name, index) => new Option(name, index)));
      select.value = choice.columns[axis];
    });
    [decimal.value, options.value] = [choice.decimal, choice.options];
  }

  function saveText() {
    saveItem("columns typed", text.value.length <= MAX_SAVED_TEXT_LENGTH ? text.value : "");
    outputs.textContent = "The picture does not show this table yet. Press Use these points.";
  }

  text.value = loadItem("columns typed") ?? text.value;
  if (choice) showChoice();
  text.oninput = saveText;
  for (const select of [x, y]) select.addEventListener("change", () => (header ??= getHeader()));
  for (const select of [x, y, decimal]) select.addEventListener("change", () => form.requestSubmit());
  file.onchange = () => form.requestSubmit();
  connectForm(form, async () => {
    const [chosenFile] = file.files;
    file.value = "";
    if (chosenFile) {
      if (chosenFile.size > MAX_FILE_MEGABYTES * 1e6)
        throw new Error(`This page opens files of up to ${MAX_FILE_MEGABYTES} MB. For more, download the course.`);
      const decoded = await getInterpreter().request("decode_file", { content: await readBinaryString(chosenFile) });
      if (decoded.html) return showHtml(outputs, decoded.html);
      text.value = decoded.text;
      saveText();
    }
    // Another first line means another table, to which the last one's choices do not apply.
    const isNewTable = header !== getHeader();
    if (isNewTable && choice?.decimal === decimal.value) decimal.value = "";
    if (isNewTable && choice?.options === options.value) options.value = "";
    const settings = { header: (header = getHeader()), decimal: decimal.value, options: options.value };
    const { names, columns, entry, html } = await getInterpreter().request("read_table", {
      text: text.value,
      columns: isNewTable ? null : [Number(x.value), Number(y.value)],
      options: [decimal.value, options.value].filter(Boolean).join(", "),
    });
    showHtml(outputs, html);
    if (!names) return void (header = choice?.header);
    saveItem("columns chosen", (choice = { ...settings, names, columns }));
    showChoice();
    if (!entry) return;
    savePoints(entry);
    explorer.open();
    outputs.insertAdjacentHTML("beforeend", '<p><a href="#playground">See the picture</a></p>');
  });
}

export function connectPlayground(container) {
  getInterpreter();
  connectTable(document.querySelector("form.gd-table"), connectPoints(container));
}
