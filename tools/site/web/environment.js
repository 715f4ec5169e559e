// Where this script and its page come from.

export const assetsUrl = new URL(".", document.currentScript.src);
export const pageName = document.querySelector("[data-page]")?.dataset.page;
export const isServed = location.protocol !== "file:";
