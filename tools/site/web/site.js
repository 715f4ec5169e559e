// Adjustments to the theme and to Sphinx's search.

// On a phone the menus are drawers, which would stay over the text that a link has just led to.
document.addEventListener("click", ({ target }) => {
  if (target.closest("a[href]")) target.closest("dialog")?.close();
});

if (typeof Search !== "undefined") {
  // An excerpt is prose: no code, no TeX, and no answer that the lesson folds away.
  const htmlToText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const nonProse = "details, form, .gd-cell, .gd-about, .gd-links, .onlyprint, .prev-next-area";
    for (const element of page.querySelectorAll(nonProse)) element.remove();
    for (const element of page.querySelectorAll(".math")) element.replaceWith("…");
    return htmlToText(page.documentElement.outerHTML, anchor);
  };

  // First the pages whose own title has the words, then lessons before the manual, early ones first.
  Scorer.score = ([page, title, , , score]) => {
    const query = new URLSearchParams(location.search).get("q") ?? "";
    const isInTitle = title.split(" > ")[0].toLowerCase().includes(query.trim().toLowerCase());
    const lesson = page.match(/^notebooks\/(\d+)/);
    return score + (isInTitle ? 100 : 0) + (lesson ? 1 - lesson[1] / 100 : 0);
  };
}
