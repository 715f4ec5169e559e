// The learner's work in localStorage. Each cell has its own item, so that two tabs can be open.

import { showNotice } from "./dom.js";
import { assetsUrl } from "./environment.js";

const PREFIX = `gdlab ${assetsUrl.pathname} `;

export function listItemNames() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    return keys.map((key) => key.slice(PREFIX.length));
  } catch {
    return []; // storage is disabled, which `saveItem` reports
  }
}

export function loadItem(name) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + name));
  } catch {
    return null;
  }
}

export function saveItem(name, value) {
  try {
    localStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    showNotice("This browser cannot save your work. Download what you need before you leave.");
  }
}

// Call `callback` when another tab saves the item.
export function observeItem(name, callback) {
  addEventListener("storage", (event) => event.key === PREFIX + name && callback());
}

export function deleteAllItems() {
  for (const name of listItemNames()) localStorage.removeItem(PREFIX + name);
}
