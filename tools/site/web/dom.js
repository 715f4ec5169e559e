// Helpers for the document, and the notice in the corner of the window.

export const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

const notice = createElement("div", { className: "gd-notice", role: "status" });
notice.onclick = () => notice.matches(".gd-busy") || showNotice("");
document.body.append(notice);

export function showNotice(text, { isBusy = false, button } = {}) {
  notice.replaceChildren(...[text, button].filter(Boolean));
  notice.classList.toggle("gd-busy", isBusy);
}

// Long output is in boxes that scroll, and each starts at its end.
export function showHtml(element, html) {
  element.innerHTML = html;
  for (const box of [...element.querySelectorAll("pre"), element]) box.scrollTop = box.scrollHeight;
  if (element.querySelector(".math")) window.MathJax?.typesetPromise?.([element]);
}

// Call `callback` each time that `element` comes into view.
export function observeVisibility(element, callback) {
  new IntersectionObserver((entries) => entries.at(-1).isIntersecting && callback()).observe(element);
}

export function downloadFile(filename, text, type) {
  createElement("a", { href: URL.createObjectURL(new Blob([text], { type })), download: filename }).click();
}
