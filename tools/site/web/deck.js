// Fit each slide to the screen, then start the presentation. This runs in the browser because a
// slide's height depends on the fonts of the machine that shows it.

// The tests fail below 80%. Going further only keeps a slide from being cut off.
const MIN_PERCENT = 40;
const MAX_TEXT_PERCENT = 126;
const MAX_PICTURE_PERCENT = 150;

function fitSlide(page) {
  for (const code of page.querySelectorAll("pre")) {
    const longestLine = Math.max(...code.textContent.split("\n").map((line) => line.length));
    code.style.setProperty("--columns", Math.min(longestLine, 100));
  }
  // An equation is measured by itself, or it could overflow into the page's margin.
  const boxes = [page, ...page.querySelectorAll("div.math")];
  const fitsWidth = (box) => box.scrollWidth <= box.clientWidth;
  // Spare room goes to the pictures, or to the text if there are none.
  const hasPicture = page.querySelector("img, .gd-explorer");
  for (let percent = hasPicture ? MAX_PICTURE_PERCENT : MAX_TEXT_PERCENT; percent >= MIN_PERCENT; percent -= 2) {
    page.dataset.percent = percent;
    page.style.setProperty("--scale", (hasPicture ? Math.min(percent, 100) : percent) / 100);
    page.style.setProperty("--picture-scale", percent / 100);
    if (page.scrollHeight <= page.clientHeight && boxes.every(fitsWidth)) break;
  }
}

// A full slide may do better in two columns: the answer beside the question, or the picture
// beside the text, in one row of panels or two. Try each layout, and keep the one in which text
// and picture are largest.
function arrangeSlide(page, children) {
  const applyOneColumn = () => page.replaceChildren(...children);
  applyOneColumn();
  const picture = page.querySelector(":scope > :is(.gd-explorer, .output:has(img))");
  const answer = page.querySelector(":scope > .fragment:last-child:not(:has(img, .gd-explorer))");

  function applyTwoColumns(right, className, fullWidthSelector = "h2, .gd-note") {
    applyOneColumn();
    const [row, left] = [document.createElement("div"), document.createElement("div")];
    row.className = `side-by-side ${className}`;
    (picture ?? answer).before(row);
    left.append(...children.filter((child) => ![right, picture].includes(child) && !child.matches(fullWidthSelector)));
    row.append(left, right);
  }

  function scoreLayout(applyLayout) {
    applyLayout();
    fitSlide(page);
    const width = picture?.querySelector("img, .gdlab-panel").clientWidth ?? 1;
    // In two rows the caption is narrow, so a longer one later would cost more height.
    const weight = page.querySelector(".two-rows") ? 0.8 : 1;
    return weight * width * Math.min(page.dataset.percent, 100) ** 2;
  }

  let [bestLayout, bestScore] = [applyOneColumn, 1.15 * scoreLayout(applyOneColumn)]; // preferred
  const codeLines = [...page.querySelectorAll("pre")].flatMap((code) => code.textContent.split("\n"));
  const layouts = [];
  if (answer && page.dataset.percent < (picture ? MAX_PICTURE_PERCENT : 90))
    layouts.push(() => applyTwoColumns(answer, ""));
  if (picture && codeLines.every((line) => line.length < 50)) {
    layouts.push(() => applyTwoColumns(picture, "with-picture"));
    if (picture.querySelectorAll(".gdlab-panel").length === 3)
      layouts.push(() => applyTwoColumns(picture, "with-picture two-rows", ".gd-note"));
  }
  for (const layout of layouts) {
    const score = scoreLayout(layout);
    if (score > bestScore) [bestLayout, bestScore] = [layout, score];
  }
  if (layouts.length) scoreLayout(bestLayout);
}

function setUpSlide(page) {
  const children = [...page.children];
  arrangeSlide(page, children);
  for (const explorer of page.querySelectorAll(".gd-explorer")) {
    // A live explorer has controls, so the best layout for its still may not suit it.
    explorer.addEventListener("gdlab-drawn", () => arrangeSlide(page, children), { once: true });
    // A later caption may be longer than the first. Nothing is resized under a pressed pointer.
    const refitSlide = () => {
      if (!explorer.matches(":active") && page.scrollHeight > page.clientHeight) fitSlide(page);
    };
    explorer.addEventListener("gdlab-drawn", refitSlide);
    explorer.addEventListener("pointerup", () => setTimeout(refitSlide));
    explorer.dataset.preventSwipe = "";
    explorer.addEventListener("pointerup", () => setTimeout(() => document.activeElement.blur()));
    explorer.addEventListener("keydown", handleExplorerKey, { capture: true });
  }
}

// An explorer keeps the arrow keys. These keys take the focus from it and go to the deck.
function handleExplorerKey(event) {
  const isButtonPress = event.key === " " && event.target.matches("button, [type=checkbox]");
  if (![" ", "PageDown", "PageUp", "Escape"].includes(event.key) || isButtonPress) return;
  event.preventDefault();
  event.stopPropagation();
  event.target.blur();
  if (event.key === "PageUp" || (event.key === " " && event.shiftKey)) Reveal.prev();
  else if (event.key !== "Escape") Reveal.next();
}

function connectNavigationBar() {
  const sectionList = document.querySelector(".deck-bar select");
  document.querySelectorAll(".page").forEach((page, slideIndex) => {
    const heading = page.querySelector("h1, h2");
    if (heading) sectionList.add(new Option(heading.textContent, slideIndex));
  });
  const selectCurrentSection = () => {
    sectionList.value = [...sectionList.options].findLast(({ value }) => value <= Reveal.getIndices().h)?.value;
  };
  Reveal.on("ready", selectCurrentSection);
  Reveal.on("slidechanged", selectCurrentSection);
  sectionList.onchange = () => (Reveal.slide(Number(sectionList.value)), sectionList.blur());
  for (const button of document.querySelectorAll(".deck-bar button"))
    button.onclick = () => (Reveal[button.name](), button.blur());
}

const liveScriptUrl = new URL("live.js", document.currentScript.src);

window.addEventListener("load", async () => {
  await MathJax.startup.promise;
  document.querySelectorAll(".page").forEach(setUpSlide);
  // Only now, because reveal.js hides slides, and a hidden slide cannot be measured.
  document.querySelector("main").classList.add("reveal");
  connectNavigationBar();
  await Reveal.initialize({
    width: 1280,
    height: 720,
    margin: 0,
    maxScale: 4,
    center: false,
    hash: true,
    hashOneBasedIndex: true,
    slideNumber: "c/t",
    controls: false,
    transition: "none",
    scrollActivationWidth: null,
    viewDistance: 1,
    mobileViewDistance: 1,
  });
  // Not earlier, when every explorer was in view and would have loaded Python.
  document.head.append(Object.assign(document.createElement("script"), { src: liveScriptUrl }));
});
