"""Sphinx settings for tools.site.website, which gives it a prepared copy of the repository."""

from sphinx.application import Sphinx

project = html_title = "gdlab"
author = ""
language = "en"
extensions = ["myst_nb"]
root_doc = "README"
include_patterns = ["*.md", "data/*.md", "docs/*.md", "notebooks/*.ipynb"]

nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath", "html_image"]
myst_dmath_double_inline = True
myst_heading_anchors = 4
smartquotes = False  # they would turn --solved into a dash and a word
highlight_language = "text"
mathjax_path = "../assets/mathjax/startup.js"
mathjax_config_path = "mathjax.js"

html_theme = "sphinx_book_theme"
html_theme_options = {"use_download_button": False, "use_fullscreen_button": False}
html_context = {"default_mode": "light"}  # the figures are drawn on white
templates_path = ["templates"]
html_static_path = ["site.css", "site.js", "formulas.css", "playground.css"]
html_css_files = ["../assets/live.css", "site.css"]
html_js_files = [("../assets/live.js", {"defer": "defer"}), ("site.js", {"defer": "defer"})]
html_copy_source = False
html_show_copyright = False
html_use_index = False


def configure_page(
    app: Sphinx, page_name: str, _template: str, context: dict[str, object], _doctree: object
) -> None:
    # Without an icon, a browser requests one from the server's root, which may not be ours.
    context["metatags"] = f'{context.get("metatags", "")}<link rel="icon" href="data:,">'
    if page_name.startswith("notebooks/"):
        context["has_maths_elements"] = True  # Sphinx does not see those in a cell's HTML
    if page_name == "playground":  # its three panels take the room of the table of contents
        app.add_css_file("playground.css")
    if page_name == "docs/formulas":
        app.add_css_file("formulas.css")


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", configure_page, priority=400)  # before the MathJax extension
