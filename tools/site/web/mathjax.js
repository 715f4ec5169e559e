// MathJax's configuration. It leaves out the menu and speech, which load files from another host.
window.MathJax = {
  loader: { load: ["input/tex", "output/svg", "a11y/assistive-mml"] },
  output: { fontPath: "[mathjax]/font" },
  options: { processHtmlClass: "math" },
  svg: { fontCache: "global" },
};
